package main

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/charmbracelet/x/ansi"
)

// tally counts tests, and what a server gave of its first page and that page's files.
type tally struct{ passed, failed, served int }

func (t tally) isEmpty() bool { return t.passed+t.served == 0 }

func (t tally) String() string {
	text := fmt.Sprintf("%d passed, %d failed", t.passed, t.failed)
	if t.served > 0 {
		text += fmt.Sprintf(", %d served", t.served)
	}
	return text
}

// summaries match what test runners print. Each group adds its number, or 1 if it has none, to the tally that it is
// named for.
var summaries = []string{
	// pytest, cargo, then Vitest and Jest
	`^[= ]*(?:(?P<failed>\d+) failed, )?(?P<passed>\d+) passed.*?(?:(?P<failed>\d+) errors?)? in [\d.]+s`,
	`^test result: \w+\. (?P<passed>\d+) passed; (?P<failed>\d+) failed`,
	`\bTests:? +(?:(?P<failed>\d+) failed[ ,|]+)?(?:\d+ (?:skipped|todo), )*(?P<passed>\d+) passed`,
	// AVA and Mocha, Node, Go, Meson
	`^ *(?:(?P<passed>\d+) (?:tests? passed|passing\b.*)|(?P<failed>\d+) (?:tests? failed|failing))$`,
	`^[#ℹ] (?:pass (?P<passed>\d+)|fail (?P<failed>\d+))$`,
	`^ *--- (?:(?P<passed>PASS)|(?P<failed>FAIL)): `,
	`^(?:Ok: +(?P<passed>\d+)|(?:Fail|Timeout): +(?P<failed>\d+)) *$`,
	// unittest and Django
	`^Ran (?P<total>\d+) tests? in .*\n\n(?:OK|FAILED) ?\(?(?:failures=(?P<failed>\d+),? ?)?` +
		`(?:errors=(?P<failed>\d+),? ?)?(?:skipped=(?P<skipped>\d+))?`,
	// uvu
	`^ *Total: +(?P<total>\d+)\n *Passed: +(?P<passed>\d+)$`,
	// Surefire and CTest
	`Tests run: (?P<total>\d+), Failures: (?P<failed>\d+), Errors: (?P<failed>\d+), Skipped: (?P<skipped>\d+)$`,
	`^\d+% tests passed, (?P<failed>\d+) tests failed out of (?P<total>\d+)`,
	// next.sh
	`^(?:(?P<served>Served)|(?P<failed>Not served)): `,
}

func count(log string) (sum tally) {
	log = ansi.Strip(log)
	for _, summary := range summaries {
		pattern := regexp.MustCompile("(?m)" + summary)
		for _, match := range pattern.FindAllStringSubmatch(log, -1) {
			found := map[string]int{}
			for n, name := range pattern.SubexpNames() {
				if number, err := strconv.Atoi(match[n]); err == nil {
					found[name] += number
				} else if match[n] != "" {
					found[name]++
				}
			}
			if found["total"] > 0 && found["passed"] == 0 {
				found["passed"] = found["total"] - found["failed"] - found["skipped"]
			}
			sum.passed, sum.failed = sum.passed+found["passed"], sum.failed+found["failed"]
			sum.served += found["served"]
		}
	}
	return sum
}

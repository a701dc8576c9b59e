package main

import (
	"fmt"
	"strconv"
)

// report is how the results of one kind of run are printed.
type report struct {
	heading string
	row     func(result) string
	summary func([]result) string
}

func (o options) report() report {
	switch {
	case o.tool == "files":
		return report{
			row:     func(result) string { return "laid out" },
			summary: func(results []result) string { return fmt.Sprintf("%d tasks.", len(results)) },
		}
	case o.tool == "brief":
		return report{"in brief  rank  bytes  time", briefRow, briefSummary}
	case o.repos != "":
		return report{
			heading: "found      requests   prompt  reply  time",
			row:     func(r result) string { return fmt.Sprintf("%-5s %s", word(r.Found, "yes", "no"), workRow(r)) },
			summary: func(results []result) string {
				found := countIf(results, func(r result) bool { return r.Found })
				return fmt.Sprintf("%d of %d faults found; %s", found, len(results), workSummary(results))
			},
		}
	}
	return report{"     requests   prompt  reply  time", workRow, workSummary}
}

func word(is bool, yes, no string) string {
	if is {
		return yes
	}
	return no
}

func countIf(results []result, is func(result) bool) (count int) {
	for _, r := range results {
		if is(r) {
			count++
		}
	}
	return count
}

func workRow(r result) string {
	row := fmt.Sprintf("%s %8d %8d %6d %4.0fs  %s",
		word(r.Solved, "pass", "FAIL"), r.Requests, r.Prompt, r.Reply, r.Seconds, r.Ending)
	return row + word(r.Fault != "", fmt.Sprintf(" %.70q", r.Fault), "")
}

func workSummary(results []result) string {
	var total usage
	for _, r := range results {
		total.add(r.usage)
	}
	solved := countIf(results, func(r result) bool { return r.Solved })
	falsely := countIf(results, func(r result) bool { return r.Claimed && !r.Solved })
	text := fmt.Sprintf("%d of %d solved; %d falsely reported as passing; ", solved, len(results), falsely)
	text += fmt.Sprintf("%d requests, %d prompt tokens and %d reply tokens in all",
		total.Requests, total.Prompt, total.Reply)
	if solved > 0 {
		text += fmt.Sprintf("; %d reply tokens a solved task", total.Reply/solved)
	}
	return text + "."
}

func briefRow(r result) string {
	return fmt.Sprintf("%-8s %5s %6d %4.0fs  %s %q", word(r.InBrief, "yes", "NO"),
		word(r.Rank > 0, strconv.Itoa(r.Rank), "-"), r.BriefBytes, r.Seconds, r.Ending, r.Fault)
}

func briefSummary(results []result) string {
	return fmt.Sprintf("The faulty line is in %d of %d briefs; "+
		"its function ranks first for %d, and in the first three for %d.",
		countIf(results, func(r result) bool { return r.InBrief }), len(results),
		countIf(results, func(r result) bool { return r.Rank == 1 }),
		countIf(results, func(r result) bool { return r.Rank >= 1 && r.Rank <= 3 }))
}

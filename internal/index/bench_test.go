//go:build bench

package index

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/internal/workspace"
)

// speech makes up text whose words are as unevenly common as those of real code.
type speech struct{ *rand.Zipf }

func (s speech) word() string {
	word := ""
	for n := s.Uint64() + 1; n > 0; n /= 60 {
		word += string("bdfgklmnprtv"[n%12]) + string("aeiou"[n/12%5])
	}
	return word + "x"
}

// fill puts a word in the place of each § in text.
func (s speech) fill(text string) string {
	var filled strings.Builder
	for i, piece := range strings.Split(text, "§") {
		if i > 0 {
			filled.WriteString(s.word())
		}
		filled.WriteString(piece)
	}
	return filled.String()
}

// Each template has ten lines.
var templates = [][2]string{
	{
		".py",
		"def §_§(§, §=None):\n    '''§ § § § § § §.'''\n" + strings.Repeat(
			"    §_§ = §.§(§, '§ §')\n",
			6,
		) + "    return §\n\n",
	},
	{
		".go",
		"// § § § § §.\nfunc (§ *T§) §_§(§ int) {\n" + strings.Repeat("\t§, err := §.§(§_§, \"§ §\")\n", 6) + "}\n\n",
	},
	{
		".ts",
		"/** § § § §. */\nexport const §_§ = (§: T§) => {\n" + strings.Repeat(
			"  const § = §.§((§) => §_§, '§');\n",
			6,
		) + "};\n\n",
	},
}

// madeUp returns a workspace of so many lines, in files of 250, and a report of 2 KB in the same words.
func madeUp(t *testing.T, lines int) (w *workspace.Workspace, report string) {
	s := speech{rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 4, uint64(lines/10))}
	files := map[string]string{".gitignore": "*.log\nbuild/\n"}
	for i := range lines / 250 {
		template := templates[i%len(templates)]
		files[fmt.Sprintf("p%d/q%d/f%d%s", i/100, i/10, i, template[0])] = s.fill(strings.Repeat(template[1], 25))
	}
	return folder(t, files), s.fill(strings.Repeat("§ § `§_§` § § §.§ § § §\n", 33))
}

// cost is the median time on the clock, and the mean time on all processors together.
type cost struct{ wall, cpu time.Duration }

func (c cost) String() string {
	return fmt.Sprintf("%v, %v of CPU", c.wall.Round(time.Millisecond), c.cpu.Round(time.Millisecond))
}

func usage(t *testing.T) (u syscall.Rusage) {
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
		t.Fatal(err)
	}
	return u
}

func measure(t *testing.T, times int, work func() error) cost {
	runtime.GC()
	before := usage(t)
	wall := testkit.Median(times, func() {
		if err := work(); err != nil {
			t.Fatal(err)
		}
	})
	after := usage(t)
	cpu := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
	return cost{wall, time.Duration(cpu) / time.Duration(times)}
}

type costs struct {
	build, query, edit cost
	// held is the heap after the build, and taken all that the process had from the system by then.
	held, taken float64
	lines       int
}

func costsOf(t *testing.T, w *workspace.Workspace, report string) (c costs) {
	time.Sleep(clockStep) // or every query would read the new files again
	var x *Index
	c.build = measure(t, 5, func() error {
		x = nil
		runtime.GC()
		x = New(w)
		return x.Update(t.Context())
	})
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	c.held, c.taken = float64(memory.HeapAlloc)/1e6, float64(memory.Sys)/1e6
	for _, f := range x.files {
		if len(f.parts) > 0 {
			c.lines += int(f.parts[len(f.parts)-1].last)
		}
	}
	c.query = measure(t, 11, func() error {
		_, err := x.Search(t.Context(), report)
		return err
	})
	name := x.files[len(x.files)/2].path
	text, _, err := w.ReadFile(name, maxFileBytes)
	c.edit = measure(t, 11, func() error {
		text = append(text, '\n')
		return cmp.Or(err, w.WriteFile(name, text), x.Update(t.Context()))
	})
	return c
}

func (c costs) report(t *testing.T) {
	name := fmt.Sprintf("index of %d lines: ", c.lines)
	testkit.AtMost(t, name+"seconds to build", c.build.wall.Seconds(), 5, c.build.String())
	testkit.AtMost(t, name+"MB", c.taken, 200, fmt.Sprintf("%.0f MB are kept", c.held))
	testkit.AtMost(t, name+"ms for a query", c.query.wall.Seconds()*1000, 100, c.query.String())
	testkit.AtMost(t, name+"ms for one edit", c.edit.wall.Seconds()*1000, 100, c.edit.String())
}

func TestBenchIndex(t *testing.T) {
	w, report := madeUp(t, 50_000)
	small := costsOf(t, w, report)
	w, report = madeUp(t, 500_000)
	large := costsOf(t, w, report)
	large.report(t)
	for _, row := range []struct {
		name         string
		large, small cost
	}{{"build", large.build, small.build}, {"query", large.query, small.query}, {"edit", large.edit, small.edit}} {
		testkit.AtMost(
			t,
			"index: CPU for ten times the code, "+row.name,
			float64(row.large.cpu)/float64(row.small.cpu),
			12,
			row.small.String(),
		)
	}
	testkit.AtMost(
		t,
		"index: memory for ten times the code",
		large.held/small.held,
		12,
		fmt.Sprintf("%.0f MB", small.held),
	)
}

// TestBenchIndexOfRealCode measures a copy of the folder that SOURCE names. The start of its README is the request.
func TestBenchIndexOfRealCode(t *testing.T) {
	source := os.Getenv("SOURCE")
	if source == "" {
		t.Skip("set SOURCE to a folder of about 500,000 lines, with a README.md")
	}
	w := folder(t, nil)
	if err := os.CopyFS(w.Dir(), os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	report, _, err := w.ReadFile("README.md", 2000)
	if err != nil {
		t.Fatal(err)
	}
	costsOf(t, w, string(report)).report(t)
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/audition"
)

// briefBytes is as much of a brief as counts.
const briefBytes = 8 << 10

type suspect struct {
	Path string
	// First and Last are the lines of the function that Line is in.
	Line, First, Last int
}

// measureBrief asks `sandpiper why`, which needs no model, where the fault is.
func (o options) measureBrief(ctx context.Context, p pastFix, f *audition.Folder) (r result, err error) {
	var out []byte
	var stderr strings.Builder
	why := audition.Solver(func(ctx context.Context, f *audition.Folder) (audition.Work, error) {
		command := f.Sandpiper(ctx, "why", append([]string{"--json", "--check", p.Check}, o.args...)...)
		command.Stderr = &stderr
		out, _ = command.Output() // its status may say that tests fail
		return audition.Work{Ending: "done"}, nil
	})
	work, err := why.Within(ctx, f, o.limit)
	r = result{Ending: work.Ending, Seconds: work.Took.Seconds()}
	if err != nil || work.Ending == audition.TimeLimit {
		return r, err
	}
	var evidence struct {
		Suspects []suspect
		Brief    string
	}
	if err := json.Unmarshal(out, &evidence); err != nil {
		return r, errors.New("`sandpiper why` gave no JSON: " + stderr.String())
	}
	r.BriefBytes = len(evidence.Brief)
	r.InBrief = p.Fault.ShownIn(evidence.Brief[:min(r.BriefBytes, briefBytes)])
	r.Rank = 1 + slices.IndexFunc(evidence.Suspects, func(s suspect) bool {
		if s.First == 0 {
			return p.Fault.Within(s.Path, s.Line, s.Line)
		}
		return p.Fault.Within(s.Path, s.First, s.Last)
	})
	r.Fault = fmt.Sprintf("%s:%d", p.Fault.Path, p.Fault.Line())
	return r, os.WriteFile(filepath.Join(f.Dir, "why.json"), out, 0o644)
}

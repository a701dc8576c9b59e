package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"sandpiper/internal/state"
)

// Ledger is the file that records the watched sources. All running Sandpipers share it.
type Ledger string

// OpenLedger names the ledger; nothing is written until there is something to watch.
func OpenLedger(stateDir string) Ledger {
	return Ledger(filepath.Join(stateDir, "watch", "ledger.json"))
}

type ledgerRecord struct {
	Entries []*entry `json:"entries"`
}

type entry struct {
	Source
	// Files is the survey from before any call could reach the source, or the one that the user accepted since.
	Files map[string]string `json:"files"`
	// Watchers are the processes whose calls can reach it.
	Watchers []int `json:"watchers"`
}

// LoadedChange is a source that is no longer as it was recorded.
type LoadedChange struct {
	// Names lists the files that are new, different or gone.
	Names  []string
	source Source
	now    map[string]string
}

func (e *entry) change() LoadedChange {
	c := LoadedChange{source: e.Source, now: e.survey()}
	either := maps.Clone(c.now)
	maps.Copy(either, e.Files)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if c.now[name] != e.Files[name] {
			c.Names = append(c.Names, name)
		}
	}
	return c
}

// Watch records those of the sources that are within reach, until Release.
func (l Ledger) Watch(reach Reach, sources []Source) error {
	exposed := slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return !reach.Exposes(s) })
	if len(exposed) == 0 {
		return nil
	}
	return l.update(func(r *ledgerRecord) {
		for _, source := range exposed {
			i := slices.IndexFunc(r.Entries, func(e *entry) bool { return e.Source == source })
			if i < 0 {
				i, r.Entries = len(r.Entries), append(r.Entries, &entry{Source: source, Files: source.survey()})
			}
			if e := r.Entries[i]; !slices.Contains(e.Watchers, os.Getpid()) {
				e.Watchers = append(e.Watchers, os.Getpid())
			}
		}
	})
}

// Release ends the watch of this process, and of any that was killed. What nobody watches and is unchanged is
// forgotten, so that the user's own later edits need no trust.
func (l Ledger) Release() error {
	if r, err := l.file().Read(); err != nil || len(r.Entries) == 0 {
		return nil // a ledger that cannot be read has been reported by whatever needed it
	}
	return l.update(func(r *ledgerRecord) {
		r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool {
			e.Watchers = slices.DeleteFunc(e.Watchers, func(pid int) bool {
				return pid == os.Getpid() || syscall.Kill(pid, 0) != nil
			})
			return len(e.Watchers) == 0 && e.change().Names == nil
		})
	})
}

// Changes returns what has changed of these sources since calls could reach them.
func (l Ledger) Changes(sources ...Source) (changes []LoadedChange, err error) {
	r, err := l.file().Read()
	for _, e := range r.Entries {
		if !slices.ContainsFunc(sources, e.same) {
			continue
		}
		if change := e.change(); change.Names != nil {
			changes = append(changes, change)
		}
	}
	return changes, err
}

// ErrChanged means that a source may not be used until the user has accepted its change.
var ErrChanged = errors.New("changed while a call could write there; `sandpiper trust` shows the new version and asks")

// Check fails if any of the sources may not be used.
func (l Ledger) Check(sources ...Source) error {
	changes, err := l.Changes(sources...)
	if len(changes) > 0 {
		return fmt.Errorf("%s %w", changes[0].Names[0], ErrChanged)
	}
	return err
}

// Accept takes the sources as they were when the changes were found, and so not as they may be by now.
func (l Ledger) Accept(changes []LoadedChange) error {
	return l.update(func(r *ledgerRecord) {
		for _, e := range r.Entries {
			if i := slices.IndexFunc(changes, func(c LoadedChange) bool { return c.source == e.Source }); i >= 0 {
				e.Files = changes[i].now
			}
		}
	})
}

func (l Ledger) file() state.File[ledgerRecord] {
	const advice = "a call may have changed your settings unnoticed, so check them, and then remove this file"
	return state.File[ledgerRecord]{Path: string(l), Version: 1, Advice: advice}
}

// UnmarshalJSON refuses an entry that is null.
func (r *ledgerRecord) UnmarshalJSON(data []byte) error {
	type plain ledgerRecord
	err := json.Unmarshal(data, (*plain)(r))
	if err == nil && slices.Contains(r.Entries, nil) {
		return errors.New("an entry is null")
	}
	return err
}

func (l Ledger) update(change func(*ledgerRecord)) error {
	err := l.file().Update(func(r *ledgerRecord) error {
		change(r)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot record which of your settings calls can reach: %w", err)
	}
	return nil
}

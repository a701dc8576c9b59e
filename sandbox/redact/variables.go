package redact

import (
	"maps"
	"slices"
	"sync"
)

// learnedSecrets are those of the variables that a Redactor was told of.
type learnedSecrets struct {
	mu sync.Mutex
	// list only grows, so a slice of it can be used without the lock.
	list []secret
}

// Learn has r, and each redactor made from it, hide the secrets among these variables in any text.
// They are judged as those of a .env file are.
func (r *Redactor) Learn(variables map[string]string) {
	if r == nil || len(variables) == 0 {
		return
	}
	var settings []setting
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		settings = append(settings, setting{name: name, value: variables[name]})
	}
	r.learned.mu.Lock()
	defer r.learned.mu.Unlock()
	for _, found := range pickSecrets(settings, true) {
		if !slices.Contains(r.learned.list, found) {
			r.learned.list = append(r.learned.list, found)
		}
	}
}

func (l *learnedSecrets) current() []secret {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list
}

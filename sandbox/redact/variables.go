package redact

import (
	"maps"
	"slices"
	"strings"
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
	for _, found := range pickSecrets(settings, true) {
		r.learned.add(found)
	}
}

// LearnedIn returns the learned secrets that text holds, also at the level Off. LearnValues takes them.
func (r *Redactor) LearnedIn(text string) (values []string) {
	if r == nil {
		return nil
	}
	for _, known := range r.learned.current() {
		if known.name == "" && strings.Contains(text, known.value) {
			values = append(values, known.value)
		}
	}
	return values
}

// LearnValues is Learn for values that are already known to be secrets.
func (r *Redactor) LearnValues(values []string) {
	for _, value := range values {
		if r != nil && value != "" {
			r.learned.add(secret{value: value})
		}
	}
}

func (l *learnedSecrets) add(found secret) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.list, found) {
		l.list = append(l.list, found)
	}
}

func (l *learnedSecrets) current() []secret {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list
}

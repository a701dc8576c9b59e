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
	for _, found := range pickSecrets(settings, true) {
		r.learned.add(found)
	}
}

// A Sighting is a learned secret, or as much of it as a text showed.
type Sighting struct {
	// Name is set for a value that could be an ordinary word, and so is a secret only after that name.
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
}

// Sightings finds the learned secrets in text, also at the level Off. Another redactor can Recall them.
func (r *Redactor) Sightings(text string) (found []Sighting) {
	if r == nil || len(r.learned.current()) == 0 {
		return nil
	}
	lower := lowerASCII(text)
	for _, known := range r.learned.current() {
		s := &scan{text: text, lower: lower}
		s.knownSecrets([]secret{known})
		for _, at := range s.spans {
			sighting := Sighting{Name: known.name, Value: text[at.start:at.end]}
			if !slices.Contains(found, sighting) {
				found = append(found, sighting)
			}
		}
	}
	return found
}

// Recall is Learn for values that are already known to be secrets.
func (r *Redactor) Recall(sightings []Sighting) {
	for _, sighting := range sightings {
		if r != nil && sighting.Value != "" {
			r.learned.add(secret{value: sighting.Value, name: sighting.Name})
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

package policy

import (
	"slices"
	"sync"

	"sandpiper/internal/config"
)

// Scope says where a rule comes from, and so how long it lasts.
type Scope string

// The scopes.
const (
	Run     Scope = "this run"
	Project Scope = "this project"
	Flag    Scope = "--allow"
	Config  Scope = "config.toml"
)

// Standing is a rule in force.
type Standing struct {
	config.Rule
	Scope Scope
}

// Rules is the part of a policy that the user can change while a turn runs. It is safe for concurrent use.
type Rules struct {
	project store
	changed func()

	mu sync.Mutex
	// own are the rules that are not stored for the project.
	own     []Standing
	approve string
}

// NewRules returns the rules that are stored for a workspace, given by its real path.
// changed is called after each change.
func NewRules(stateDir, workspace string, changed func()) *Rules {
	return &Rules{project: openStore(stateDir, workspace), changed: changed}
}

// List returns the rules in force. With an error, those of the project are not among them.
func (rs *Rules) List() ([]Standing, error) {
	rs.mu.Lock()
	list := slices.Clone(rs.own)
	rs.mu.Unlock()
	stored, err := rs.project.read()
	for _, r := range stored {
		list = append(list, Standing{r, Project})
	}
	return list, err
}

// Add puts a rule in force. Only storing it for the project can fail.
func (rs *Rules) Add(s Standing) error { return rs.set(s, true) }

// Revoke takes a rule out of force. One from the configuration is back at the next start.
func (rs *Rules) Revoke(s Standing) error { return rs.set(s, false) }

func (rs *Rules) set(s Standing, inForce bool) error {
	defer rs.changed()
	if s.Scope == Project {
		return rs.project.update(func(rules []config.Rule) []config.Rule { return with(rules, s.Rule, inForce) })
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.own = with(rs.own, s, inForce)
	return nil
}

func with[T comparable](list []T, item T, present bool) []T {
	list = slices.DeleteFunc(list, func(other T) bool { return other == item })
	if present {
		return append(list, item)
	}
	return list
}

// Approve is the mode that the user has switched to, or "".
func (rs *Rules) Approve() string {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.approve
}

// SetApprove takes the place of the policy's Approve.
func (rs *Rules) SetApprove(mode string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.approve = mode
}

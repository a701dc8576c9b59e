package ollama

import "slices"

// levels is the thinking settings that a newer server lists for a model: booleans and names.
// Such a server silently takes a name that is not listed for the default.
type levels struct {
	Values  []any
	Default any
}

// nearest returns the value of the think field for a setting.
func (l levels) nearest(think string) any {
	var value any = think
	if think == "on" || think == "off" {
		value = think == "on"
	}
	choices := []any{value, true, "medium", l.Default}
	if think == "off" {
		choices = []any{false, "none", "minimal", "low"}
	}
	for _, choice := range choices {
		switch choice.(type) {
		case bool, string:
			if slices.Contains(l.Values, choice) {
				return choice
			}
		}
	}
	return value
}

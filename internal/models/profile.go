package models

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

//go:embed profiles.toml
var builtInProfiles []byte

const (
	profilesVersion = 1
	// fullProfile is the base of every profile that names no other.
	fullProfile = "full"
)

// Profile fits the harness to a kind of model.
type Profile struct {
	Name string `toml:"name"`
	Base string `toml:"base,omitempty"`
	// A model matches if its name or family holds one of Match, or if it has at most MaxParameters weights.
	Match         []string `toml:"match,omitempty"`
	MaxParameters int64    `toml:"max_parameters,omitempty"`

	// Tools are the built-in tools on offer; nil means all. ToolNames gives some another name on the wire.
	Tools     *[]string         `toml:"tools,omitempty"`
	ToolNames map[string]string `toml:"tool_names,inline,omitempty"`
	Edits     string            `toml:"edits"`
	// Brief sends the failing check, and the files that it and the request point at, with the request.
	Brief bool `toml:"brief"`
	// Rounds is how often a failing check goes back to the model in one turn.
	Rounds int `toml:"rounds"`

	Window      int    `toml:"window"`
	ReplyTokens int    `toml:"reply_tokens"`
	Think       string `toml:"think,omitempty"`
	ThinkTokens int    `toml:"think_tokens"`

	Temperature     *float64 `toml:"temperature,omitempty"`
	TopP            float64  `toml:"top_p,omitempty"`
	TopK            int      `toml:"top_k,omitempty"`
	MinP            float64  `toml:"min_p,omitempty"`
	PresencePenalty float64  `toml:"presence_penalty,omitempty"`
	RepeatPenalty   float64  `toml:"repeat_penalty,omitempty"`
}

// Fenced reports whether the code blocks of a reply are taken as edits and commands.
func (p Profile) Fenced() bool { return p.Edits == "fences" }

// Offered lists the built-in tools on offer; nil means all.
func (p Profile) Offered() []string {
	if p.Tools == nil {
		return nil
	}
	return append([]string{}, *p.Tools...)
}

// Offers reports whether the model is told of a built-in tool.
func (p Profile) Offers(tool string) bool { return p.Tools == nil || slices.Contains(*p.Tools, tool) }

// String is the profile as it would stand in profiles.toml.
func (p Profile) String() string {
	data, _ := toml.Marshal(p) // it came from TOML
	return "[[profile]]\n" + string(data)
}

func (p Profile) matches(model llm.Model) bool {
	names := strings.ToLower(model.Name + " " + model.Family)
	return model.Parameters > 0 && model.Parameters <= p.MaxParameters ||
		slices.ContainsFunc(p.Match, func(part string) bool { return strings.Contains(names, strings.ToLower(part)) })
}

func (p Profile) validate() error {
	known := tools.BuiltInNames()
	for _, tool := range slices.Concat(p.Offered(), slices.Sorted(maps.Keys(p.ToolNames))) {
		if !slices.Contains(known, tool) {
			return fmt.Errorf("there is no tool %q; use one of: %s", tool, strings.Join(known, ", "))
		}
	}
	switch {
	case p.Edits != "calls" && !p.Fenced():
		return errors.New(`edits must be "calls" or "fences"`)
	case !slices.Contains([]string{"", "off", "on", "low", "medium", "high"}, p.Think):
		return errors.New(`think must be "off", "on", "low", "medium" or "high"`)
	case p.Window < 2048 || p.ReplyTokens < 64:
		return errors.New("window must be at least 2048, and reply_tokens at least 64")
	case p.Rounds < 0 || p.ThinkTokens < 0 || p.Temperature != nil && *p.Temperature < 0:
		return errors.New("rounds, think_tokens and temperature must not be negative")
	}
	return nil
}

// Profiles are in the order in which they are tried: the user's, then ours.
type Profiles []Profile

// LoadProfiles lays the user's file, which may be missing, over our own profiles.
func LoadProfiles(path string) (Profiles, error) {
	ours, err := Profiles(nil).with(builtInProfiles)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ours, nil
	} else if err != nil {
		return nil, err
	}
	text, err := textutil.Decode(data)
	if err == nil {
		ours, err = ours.with([]byte(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return ours, nil
}

// with adds the profiles of a file. One that has the name of an earlier one changes that, in its place.
func (ps Profiles) with(data []byte) (Profiles, error) {
	var file struct {
		Version int
		Profile []map[string]any
	}
	_ = toml.Unmarshal(data, &file) // the strict decoder below reports mistakes
	if err := state.CheckVersion("this file", file.Version, profilesVersion); err != nil {
		return nil, err
	}
	var typed struct {
		Version int
		Profile Profiles
	}
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&typed); err != nil {
		return nil, explainTOML(err)
	}
	if ps == nil {
		ps = typed.Profile[len(typed.Profile)-1:]
	}
	var added Profiles
	for i, given := range typed.Profile {
		if given.Name == "" {
			return nil, fmt.Errorf(`profile %d has no name; add one, such as name = "mine"`, i+1)
		}
		at := ps.index(given.Name)
		if at >= 0 {
			given.Base = cmp.Or(given.Base, given.Name)
		}
		profile, err := slices.Concat(added, ps).Named(cmp.Or(given.Base, fullProfile))
		// Which models a profile is for is never inherited.
		profile.Match, profile.MaxParameters = nil, 0
		if at >= 0 {
			profile.Match, profile.MaxParameters = ps[at].Match, ps[at].MaxParameters
		}
		if err == nil {
			err = profile.overlay(file.Profile[i])
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("profile %s: %w", given.Name, err)
		case at >= 0:
			ps[at] = profile
		default:
			added = append(added, profile)
		}
	}
	return append(added, ps...), nil
}

// overlay sets the given keys and no others. It goes through TOML so that the result shares nothing with its base.
func (p *Profile) overlay(given map[string]any) error {
	keys := map[string]any{}
	data, err := toml.Marshal(p)
	err = errors.Join(err, toml.Unmarshal(data, &keys))
	if err != nil {
		return err
	}
	for key, value := range given {
		keys[strings.ToLower(key)] = value
	}
	*p = Profile{}
	data, err = toml.Marshal(keys)
	return cmp.Or(err, toml.Unmarshal(data, p), p.validate())
}

func explainTOML(err error) error {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := strict.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key %s; `/profile` shows the keys, under the heading [[profile]]", line,
			strings.Join(strict.Errors[0].Key(), "."))
	}
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decoding.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("%w; each profile starts with the heading [[profile]]", err)
}

func (ps Profiles) index(name string) int {
	return slices.IndexFunc(ps, func(p Profile) bool { return p.Name == name })
}

// Named returns a profile by its name.
func (ps Profiles) Named(name string) (Profile, error) {
	i := ps.index(name)
	if i >= 0 {
		return ps[i], nil
	}
	var names []string
	for _, p := range ps {
		names = append(names, p.Name)
	}
	return Profile{}, fmt.Errorf("there is no profile %q; use one of: %s", name, strings.Join(names, ", "))
}

// For returns the first profile that matches a model.
func (ps Profiles) For(model llm.Model) Profile {
	i := slices.IndexFunc(ps, func(p Profile) bool { return p.matches(model) })
	if i >= 0 {
		return ps[i]
	}
	return ps[ps.index(fullProfile)]
}

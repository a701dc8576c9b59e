package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// arguments holds decoded JSON, with numbers as json.Number.
type arguments map[string]any

func decodeArguments(raw json.RawMessage) (arguments, error) {
	var args arguments
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if !json.Valid(raw) || decoder.Decode(&args) != nil || args == nil {
		return nil, errors.New("the arguments must be one JSON object")
	}
	return args, nil
}

func (a arguments) text(name string) string {
	text, _ := a[name].(string)
	return text
}

func (a arguments) integer(name string) int {
	number, _ := a[name].(json.Number)
	n, _ := strconv.Atoi(number.String())
	return n
}

// schema is written by hand to keep the parameters in their natural order, which small models follow.
func (t tool) schema() json.RawMessage {
	var properties, required []string
	for _, p := range t.params {
		property := fmt.Sprintf(`%q:{"type":%q`, p.name, p.kind())
		if p.description != "" {
			property += fmt.Sprintf(`,"description":%q`, p.description)
		}
		properties = append(properties, property+"}")
		if !p.optional {
			required = append(required, strconv.Quote(p.name))
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
}

func (p param) kind() string {
	if p.integer {
		return "integer"
	}
	return "string"
}

func (t tool) has(name string) bool {
	return slices.ContainsFunc(t.params, func(p param) bool { return p.name == name })
}

// check holds args against the schema, and names every fault at once so that one retry can do.
func (t tool) check(args arguments) error {
	var faults, usage []string
	for _, p := range t.params {
		if fault := p.check(args[p.name]); fault != "" {
			faults = append(faults, fmt.Sprintf("%q %s", p.name, fault))
		}
		if p.optional {
			usage = append(usage, fmt.Sprintf("%s (%s, optional)", p.name, p.kind()))
		} else {
			usage = append(usage, fmt.Sprintf("%s (%s)", p.name, p.kind()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !t.has(name) {
			faults = append(faults, fmt.Sprintf("%q is not an argument", name))
		}
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("%s. %s takes: %s", strings.Join(faults, "; "), t.name, strings.Join(usage, ", "))
}

func (p param) check(value any) (fault string) {
	if value == nil {
		if p.optional {
			return ""
		}
		return "is missing"
	}
	if p.integer {
		number, _ := value.(json.Number)
		if n, err := strconv.ParseInt(number.String(), 10, 32); err != nil || n < 0 {
			return "must be a whole number, 0 or more"
		}
		return ""
	}
	switch text, ok := value.(string); {
	case !ok:
		return "must be a string"
	case strings.TrimSpace(text) == "" && !p.optional && !p.blankOK:
		return "is empty"
	}
	return ""
}

func (t tool) encode(args arguments) json.RawMessage {
	var fields []string
	for _, p := range t.params {
		if value := args[p.name]; value != nil {
			fields = append(fields, fmt.Sprintf("%q:%s", p.name, marshal(value)))
		}
	}
	return json.RawMessage("{" + strings.Join(fields, ",") + "}")
}

// marshal encodes what came from JSON, which cannot fail, and leaves <, > and & readable.
func marshal(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

func indent(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, raw, "", "  ") != nil {
		return string(raw)
	}
	return out.String()
}

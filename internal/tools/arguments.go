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
// An object stays a json.RawMessage, which keeps its keys in order.
type arguments map[string]any

var errNoObject = errors.New("the arguments must be one JSON object")

func decodeArguments(raw json.RawMessage) (arguments, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || fields == nil {
		return nil, errNoObject
	}
	args := arguments{}
	for name, field := range fields {
		args[name] = field
		if field[0] != '{' {
			args[name] = decodeValue(field)
		}
	}
	return args, nil
}

// decodeValue takes valid JSON.
func decodeValue(raw json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func (a arguments) flag(name string) bool { return a[name] == true }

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
func (t *builtIn) schema() json.RawMessage {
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
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","),
		strings.Join(required, ","))
}

func (p param) kind() string {
	switch {
	case p.integer:
		return "integer"
	case p.boolean:
		return "boolean"
	}
	return "string"
}

func (t *builtIn) has(name string) bool {
	return slices.ContainsFunc(t.params, func(p param) bool { return p.name == name })
}

// check holds args against the schema, and names every fault at once so that one retry can do.
func (t *builtIn) check(args arguments) error {
	var problems, usage []string
	for _, p := range t.params {
		if fault := p.check(args[p.name]); fault != "" {
			problems = append(problems, fmt.Sprintf("%q %s", p.name, fault))
		}
		if p.optional {
			usage = append(usage, fmt.Sprintf("%s (%s, optional)", p.name, p.kind()))
		} else {
			usage = append(usage, fmt.Sprintf("%s (%s)", p.name, p.kind()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !t.has(name) {
			problems = append(problems, fmt.Sprintf("%q is not an argument", name))
		}
	}
	if problems == nil {
		return nil
	}
	return fmt.Errorf("%s. %s takes: %s", strings.Join(problems, "; "), t.name, strings.Join(usage, ", "))
}

func (p param) check(value any) (fault string) {
	if value == nil {
		if p.optional {
			return ""
		}
		return "is missing"
	}
	if p.boolean {
		if _, ok := value.(bool); !ok {
			return "must be true or false"
		}
		return ""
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

func (t *builtIn) encode(args arguments) json.RawMessage {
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

package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

type described struct {
	Ref     string `json:"$ref"`
	Headers map[string]any
	Content map[string]any
}

type properties struct {
	Ref        string `json:"$ref"`
	Properties map[string]*properties
	Items      *properties
	Examples   []json.RawMessage
}

var document = sync.OnceValue(func() (d struct {
	Paths map[string]map[string]struct {
		Security  []any
		Responses map[string]described
	}
	Components struct {
		Responses map[string]described
		Schemas   map[string]*properties
	}
}) {
	if err := json.Unmarshal(openAPI, &d); err != nil {
		panic(err)
	}
	return d
})

var schemas struct {
	sync.Mutex
	*jsonschema.Compiler
}

// validate holds JSON to the schema at a pointer into the document.
func validate(pointer string, data []byte) error {
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.Compiler == nil {
		whole, _ := jsonschema.UnmarshalJSON(bytes.NewReader(openAPI))
		schemas.Compiler = jsonschema.NewCompiler()
		if err := schemas.AddResource("openapi.json", whole); err != nil {
			return err
		}
	}
	schema, err := schemas.Compile("openapi.json" + pointer)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// CheckAgainstOpenAPI says how an exchange differs from the document.
func CheckAgainstOpenAPI(method, path, request string, resp *http.Response, body []byte) error {
	method, status := strings.ToLower(method), strconv.Itoa(resp.StatusCode)
	operation, known := document().Paths[path][method]
	if !known && resp.StatusCode < 400 {
		return fmt.Errorf("it answers %s, but is not described", status)
	} else if !known {
		return validate("#/components/schemas/Refusal", body)
	}
	at := "#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + method
	const asJSON = "/content/application~1json/schema"
	if request != "" && resp.StatusCode == http.StatusOK {
		if err := validate(at+"/requestBody"+asJSON, []byte(request)); err != nil {
			return err
		}
	}
	answer, at := operation.Responses[status], at+"/responses/"+status
	if answer.Ref != "" {
		answer, at = document().Components.Responses[strings.TrimPrefix(answer.Ref, "#/components/responses/")], answer.Ref
	}
	for name := range answer.Headers {
		if resp.Header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	switch kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); {
	case answer.Content[kind] == nil:
		return fmt.Errorf("%s as %s is not described", status, kind)
	case kind == jsonType:
		return validate(at+asJSON, body)
	}
	return nil
}

// RequestExamples are those of the document.
func RequestExamples() []json.RawMessage { return document().Components.Schemas["Request"].Examples }

func TestOpenAPIHasTheRoutesAndNoOthers(t *testing.T) {
	var want, got []string
	for _, r := range routes {
		want = append(want, fmt.Sprint(r.method, r.path, r.public))
	}
	for path, operations := range document().Paths {
		for method, operation := range operations {
			got = append(got, fmt.Sprint(strings.ToUpper(method), path, len(operation.Security) == 0))
		}
	}
	slices.Sort(want)
	if !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("described %v, served %v", got, want)
	}
}

func TestOpenAPIHasTheFieldsAndNoOthers(t *testing.T) {
	var compare func(at string, kind reflect.Type, schema *properties)
	compare = func(at string, kind reflect.Type, schema *properties) {
		if schema.Ref != "" {
			schema = document().Components.Schemas[strings.TrimPrefix(schema.Ref, "#/components/schemas/")]
		}
		if kind.Kind() == reflect.Slice && kind.Elem().Kind() == reflect.Struct {
			compare(at, kind.Elem(), schema.Items)
		}
		if kind.Kind() != reflect.Struct {
			return
		}
		left := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(kind) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous || name == "-" {
				continue
			}
			if left[name] == nil {
				t.Errorf("%s.%s is not described", at, name)
				continue
			}
			compare(at+"."+name, field.Type, left[name])
			delete(left, name)
		}
		for name := range left {
			t.Errorf("%s.%s is described, but does not exist", at, name)
		}
	}
	compare("Request", reflect.TypeFor[request](), document().Components.Schemas["Request"])
	compare("Result", reflect.TypeFor[response](), document().Components.Schemas["Result"])
}

package textcall

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// FuzzParse holds Parse to encoding/json: valid JSON keeps its meaning, and whatever is accepted comes out valid.
func FuzzParse(f *testing.F) {
	for _, text := range []string{
		`{"a":[1,-2.5e+3,true,null,""],"b":{"c":"\u00e9\ud83d\ude00\ud800\u0041\b\/\u0000"},"a":{}}`, `{'a': (None,), b: r'\d'}`, `""`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		v, ok := ParseJSON(text)
		if ok && !json.Valid(v.JSON()) {
			t.Fatalf("%q became %s", text, v.JSON())
		}
		var want, got any
		if json.Unmarshal([]byte(text), &want) != nil || strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			return
		}
		if err := json.Unmarshal(v.JSON(), &got); !ok || err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %s", text, v.JSON())
		}
	})
}

func TestHostileNestingIsBounded(t *testing.T) {
	if _, ok := ParseJSON(strings.Repeat("[", 1_000_000)); ok {
		t.Error("accepted a million open brackets")
	}
	var definitions []string
	for i := range 60 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	schema, _ := ParseJSON(`{"$ref":"#/$defs/d0","$defs":{` + strings.Join(definitions, ",") + `}}`)
	if size := len(InlineSchema(schema).JSON()); size > 10_000 || size < 1000 {
		t.Errorf("a schema that doubles 60 times became %d bytes", size)
	}
}

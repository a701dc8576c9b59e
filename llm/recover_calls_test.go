package llm

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var testTools = []Tool{
	{Name: "cat", Description: "Read a file.", Parameters: json.RawMessage(
		`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer","description":"lines"}},"required":["path"]}`)},
	{Name: "python", Description: "Run\ncode.", Parameters: json.RawMessage(
		`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`)},
}

// streamer is a Provider that streams given pieces.
type streamer struct {
	Provider
	pieces []string
	calls  []Call
	cutOff bool
	err    error
	// each is called after every piece.
	each func()
	got  Request
}

func (s *streamer) Chat(_ context.Context, req Request, onDelta func(Delta)) (Reply, error) {
	s.got = req
	for _, piece := range s.pieces {
		if onDelta(Delta{Text: piece}); s.each != nil {
			s.each()
		}
	}
	return Reply{Message: Message{Role: RoleAssistant, Content: strings.Join(s.pieces, ""), Calls: s.calls}, CutOff: s.cutOff}, s.err
}

// outcome is a reply in a form that is easy to state: each call is its name and arguments, or "name!" when malformed.
type outcome struct{ text, thinking, calls string }

func recovered(s *streamer) (got outcome, m Message, streamed Delta) {
	reply, _ := RecoverCalls(s).Chat(context.Background(), Request{Tools: testTools}, func(d Delta) {
		streamed.Text += d.Text
		streamed.Thinking += d.Thinking
	})
	m = reply.Message
	var calls []string
	for _, c := range m.Calls {
		if c.Malformed != "" {
			calls = append(calls, c.Name+"!")
		} else {
			calls = append(calls, c.Name+string(c.Arguments))
		}
	}
	return outcome{m.Content, m.Thinking, strings.Join(calls, " ")}, m, streamed
}

const (
	catJSON = `{"name":"cat","arguments":{"path":"a.go"}}`
	catCall = `cat{"path":"a.go"}`
)

// markedForms all stand for catCall.
var markedForms = map[string]string{
	"hermes":             "<tool_call>" + catJSON + "</tool_call>",
	"hermes on lines":    "<tool_call>\n" + catJSON + "\n</tool_call>",
	"smollm2":            "<tool_call>[" + catJSON + "]</tool_call>",
	"qwen3-coder":        "<tool_call>\n<function=cat>\n<parameter=path>\na.go\n</parameter>\n</function>\n</tool_call>",
	"qwen3-coder, open":  "<function=cat><parameter=path>\na.go\n</parameter></function></tool_call>",
	"llama":              `<|python_tag|>{"name":"cat","parameters":{"path":"a.go"}}<|eom_id|>`,
	"llama function":     `<function=cat>{"path":"a.go"}</function>`,
	"llama python":       `<|python_tag|>[cat(path="a.go")]`,
	"mistral":            `[TOOL_CALLS]cat[ARGS]{"path":"a.go"}`,
	"mistral with id":    `[TOOL_CALLS]cat[CALL_ID]a1b2c3d4e[ARGS]{"path":"a.go"}`,
	"mistral array":      "[TOOL_CALLS] [" + catJSON + "]",
	"gpt-oss":            `<|channel|>commentary to=functions.cat <|constrain|>json<|message|>{"path":"a.go"}<|call|>`,
	"gpt-oss, to first":  `<|start|>assistant to=functions.cat<|channel|>commentary json<|message|>{"path":"a.go"}`,
	"gpt-oss, no start":  ` to=functions.cat<|channel|>commentary<|message|>{"path":"a.go"}<|call|>`,
	"gemma 4":            `<|tool_call>call:cat{path:<|"|>a.go<|"|>}<tool_call|>`,
	"functiongemma":      "<start_function_call>call:cat{path:<escape>a.go<escape>}<end_function_call>",
	"gemma 3":            "```tool_code\nprint(default_api.cat(path='a.go'))\n```",
	"deepseek":           `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>cat<｜tool▁sep｜>{"path":"a.go"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
	"deepseek, older":    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>cat\n```json\n{\"path\":\"a.go\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"deepseek, newer":    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"cat\">\n<｜DSML｜parameter name=\"path\" string=\"true\">a.go</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>",
	"glm":                "<tool_call>cat<arg_key>path</arg_key><arg_value>a.go</arg_value></tool_call>",
	"glm on lines":       "<tool_call>cat\n<arg_key>path</arg_key>\n<arg_value>a.go</arg_value>\n</tool_call>",
	"in the list's tag":  "<tools>\n" + catJSON + "\n</tools>",
	"name, then JSON":    `<tool_call>cat {"path":"a.go"}</tool_call>`,
	"openai's envelope":  `<tool_call>{"type":"function","function":{"name":"cat","arguments":"{\"path\":\"a.go\"}"}}</tool_call>`,
	"flat arguments":     `<tool_call>{"name":"cat","path":"a.go"}</tool_call>`,
	"a brace too few":    `<tool_call>{"name":"cat","arguments":{"path":"a.go"}</tool_call>`,
	"a brace too many":   "<tool_call>" + catJSON + "}</tool_call>",
	"python's own style": `<tool_call>{'name': 'cat', 'arguments': {'path': 'a.go',},}</tool_call>`,
}

var replies = map[string]outcome{
	catJSON:                             {calls: catCall},
	"```json\n" + catJSON + "\n```\n":   {calls: catCall},
	"```\n[" + catJSON + "]\n```":       {calls: catCall},
	catJSON + "\n" + catJSON:            {calls: catCall + " " + catCall},
	catJSON + "\nThat reads it.":        {text: "That reads it.", calls: catCall},
	"<tool_call>" + catJSON:             {calls: catCall},
	`[cat("a.go", 3), python(code='')]`: {calls: `cat{"path":"a.go","limit":3} python{"code":""}`},

	catCall:                           {calls: catCall},
	catCall + "\n" + catCall:          {calls: catCall + " " + catCall},
	"```\n" + catCall + "\n```":       {calls: catCall},
	"cat:\n{\"path\": \"a.go\"}\nSo.": {text: "So.", calls: catCall},
	`call:cat{path:<|"|>a.go<|"|>}`:   {calls: catCall},
	`functions.cat({"path":"a.go"})`:  {calls: catCall},
	`cat(path="a.go")`:                {calls: catCall},

	"<function=cat><parameter=path>\na\n<parameter=mode>\nw\n</parameter></function>":                        {calls: "cat!"},
	"<function=cat><parameter=limit>1</parameter><parameter=path>a<parameter=limit>2</parameter></function>": {calls: "cat!"},
	"<tool_call>cat<arg_key>path</arg_key><arg_value>a<arg_key>mode</arg_key><arg_value>w</arg_value>":       {calls: "cat!"},

	"```xml\n<tool_call>" + catJSON + "</tool_call>\n```":    {calls: catCall},
	`{"name":"cat","parameters":{"path":"a.go"}}`:            {calls: catCall},
	`{"name":"read","arguments":{"file":"a"}}`:               {calls: `read{"file":"a"}`},
	`<tool_call>{"name":"nope","arguments":{}}</tool_call>`:  {calls: "nope{}"},
	"Let me read it.\n```json\n" + catJSON + "\n```":         {text: "Let me read it.", calls: catCall},
	"Reading it. <tool_call>" + catJSON + "</tool_call>":     {text: "Reading it.", calls: catCall},
	"<tool_call>[]</tool_call>":                              {},
	"<tool_call>" + catJSON + "\n<tool_response>package a\n": {calls: catCall},

	`<tool_call>{"name":"python","arguments":{"code":"print('</tool_call>')` + "\n" + `1"}}</tool_call>`: {
		calls: `python{"code":"print('</tool_call>')\n1"}`},
	"<function=cat><parameter=path>\n\n007 </parameter> &amp;\n\n</parameter><parameter=limit>\n7\n</parameter></function>": {
		calls: `cat{"path":"\n007 </parameter> &amp;\n","limit":7}`},
	`<tool_call>{"name":"python","arguments":{"code":"print("hi")"}}</tool_call>`: {calls: "python!"},
	`<tool_call>{"name":"cat","arguments":{"path":"a"}}, "limit": 1}</tool_call>`: {calls: "cat!"},
	`<tool_call>{"name":"python","arguments":{"code":"os.remove('a`:               {calls: "python!"},
	`<tool_call>{"name":"cat","arguments":[1]}</tool_call>`:                       {calls: "cat!"},
	"<tool_call>cat</tool_call>":                                                  {calls: "cat{}"},
	"<tool_call>cat<arg_key>path</arg_key><arg_value>7 </arg_value> b</arg_value><arg_key>limit</arg_key><arg_value>7</arg_value>": {
		calls: `cat{"path":"7 </arg_value> b","limit":7}`},
	"<tool_call>cat<arg_key>path</arg_key><arg_value>a<arg_key>limit</arg_key><arg_value>7</arg_value></tool_call>": {calls: "cat!"},
	"<function=cat><parameter=path>\na\n<parameter=limit>\n7\n</parameter></function>":                              {calls: "cat!"},
	"<function=cat><parameter=path>\na\n</function>":                                                                {calls: "cat!"},
	"<function=cat><parameter=path>\na\n</function>\n<function=cat><parameter=path>\nb\n</parameter></function>":    {calls: "cat!"},
	`<tool_call>{"name":"cat<|channel|>commentary","arguments":{"path":"<|\"|>a.go<|\"|>"}}</tool_call>`:            {calls: catCall},
	"<tool_call>{oops}</tool_call>": {calls: "unknown!"},

	"<think>\nHm. <tool_call>" + catJSON + "</tool_call>\n</think>\n\nNo.": {text: "No.", thinking: "\nHm. <tool_call>" + catJSON + "</tool_call>"},
	"<think>Hm.</think>\n" + catJSON:                                       {thinking: "Hm.", calls: catCall},
	"<think>Never ends":                                                    {thinking: "Never ends"},
	"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>": {text: "Yes.", thinking: "Hm."},
}

// plainTexts must come through untouched.
var plainTexts = []string{
	"  Vec<String>, a[i] < b and {x}.\n\n", "ends in <", "[a link](https://example.com)", "[1, 2]", "[]", "{}", "to be or not",
	`{"name":"my-package","version":"1.0.0"}`, `{"name":"cat"}`, `{"name":"Ada","parameters":{"age":3}}`,
	`{"name":"cat","description":"a schema","parameters":{}}`, "```python\ncat(path=\"a.go\")\n```",
	"cat", "catalog{a:1}", "cat(path) reads a file.", `cat(path="a") reads a file.`, "python {is} a language", "python: 3.12",
	"The <tool_call> tag and <think> tag mark things.",
	"Qwen writes `<tool_call>" + catJSON + "</tool_call>`",
	"Qwen writes <tool_call>" + catJSON + "</tool_call> to read a file.",
	"Use <function=cat> or <|tool_call> to begin.\nMore text.",
	"Write <tool_call>{...}</tool_call>",
	"> <tool_call>" + catJSON + "</tool_call>",
	"A call is:\n```\n<tool_call>" + catJSON + "</tool_call>\n```",
	"Gemma writes:\n````md\n```tool_code\ncat(path='a')\n```\n````",
	"For example:\n<tool_call><function=cat></function></tool_call>\nThe harness then runs it.",
	"A call looks like this:\n```json\n" + catJSON + "\n```",
	"Let me show you.\n```json\n" + catJSON + "\n```",
	"```json\n" + catJSON + "\n```\nThat is the shape of a call.",
	"The request was\n" + catJSON,
	"<tools><tool>hammer</tool></tools>", "<tools>[]</tools>",
	`<tools>{"type":"function","function":{"name":"cat","description":"Read.","parameters":{}}}</tools>`,
	"```bash\ncat a.go\n```", "Let me fix it.\n```python\npython(code='1')\n```",
}

func allReplies() map[string]outcome {
	all := map[string]outcome{}
	for _, form := range markedForms {
		all[form] = outcome{calls: catCall}
		all["Let me look.\n\n"+form+"\n"] = outcome{text: "Let me look.", calls: catCall}
		all["Both.\n"+form+"\n"+form+"\nDone, né."] = outcome{text: "Both.\n\nDone, né.", calls: catCall + " " + catCall}
	}
	for _, text := range plainTexts {
		all[text] = outcome{text: text}
	}
	for text, want := range replies {
		all[text] = want
	}
	return all
}

func TestRepliesWholeAndByCharacter(t *testing.T) {
	for text, want := range allReplies() {
		for _, pieces := range [][]string{{text}, strings.Split(text, "")} {
			got, m, streamed := recovered(&streamer{pieces: pieces})
			if got != want || streamed != (Delta{want.text, want.thinking}) {
				t.Errorf("%q in %d pieces:\n got %q, streamed %q\nwant %q", text, len(pieces), got, streamed, want)
			}
			for _, c := range m.Calls {
				if !c.Recovered {
					t.Errorf("%q: %s is not marked as recovered", text, c.Name)
				}
			}
		}
	}
}

func TestSplitsChangeNothing(t *testing.T) {
	var texts []string
	for _, text := range slices.Sorted(maps.Keys(allReplies())) {
		texts = append(texts, text, text[:len(text)/2])
	}
	replies := rapid.Custom(func(t *rapid.T) []string {
		text := strings.ToValidUTF8(strings.Join(rapid.SliceOfN(rapid.SampledFrom(texts), 1, 3).Draw(t, "parts"), "\n"), "")
		var pieces []string
		for runes := []rune(text); len(runes) > 0; {
			n := rapid.IntRange(1, min(len(runes), 20)).Draw(t, "length")
			pieces, runes = append(pieces, string(runes[:n])), runes[n:]
		}
		return pieces
	})
	for seed := range 1500 {
		checkSplit(t, replies.Example(seed), seed%2 == 0)
	}
}

func checkSplit(t *testing.T, pieces []string, cutOff bool) {
	text := strings.Join(pieces, "")
	_, whole, _ := recovered(&streamer{pieces: []string{text}, cutOff: cutOff})
	_, split, streamed := recovered(&streamer{pieces: pieces, cutOff: cutOff})
	if !reflect.DeepEqual(whole, split) {
		t.Fatalf("%q\nwhole: %+v\nsplit: %+v", pieces, whole, split)
	}
	if streamed.Text != split.Content && !strings.Contains(text, "</think>") || !utf8.ValidString(streamed.Text) {
		t.Fatalf("%q streamed %q, but the content is %q", pieces, streamed.Text, split.Content)
	}
	for _, c := range split.Calls {
		if c.Name == "" || !json.Valid(c.Arguments) || c.Arguments[0] != '{' {
			t.Fatalf("%q gave the call %+v", pieces, c)
		}
	}
}

func FuzzRecoverCalls(f *testing.F) {
	for text := range allReplies() {
		f.Add(text, uint8(len(text)), len(text)%2 == 0)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8, cutOff bool) {
		var pieces []string
		for piece := range slices.Chunk([]rune(text), int(size%9)+1) {
			pieces = append(pieces, string(piece))
		}
		checkSplit(t, pieces, cutOff)
	})
}

func TestCutOffCallIsNeverGuessed(t *testing.T) {
	forms := append(slices.Collect(maps.Values(markedForms)), catJSON, `[cat(path="a.go")]`)
	for _, form := range forms {
		for end := range form {
			got, _, _ := recovered(&streamer{pieces: []string{form[:end]}, cutOff: true})
			whole := end > strings.Index(form, "a.go")+len("a.go")
			if got.calls != "" && (got.calls != catCall || !whole) {
				t.Errorf("%q gave %s", form[:end], got.calls)
			}
			if strings.Contains(got.text, "path") || strings.Contains(got.text, "<") && end > 1 {
				t.Errorf("%q left %q", form[:end], got.text)
			}
			// A model that just stops is told that its call was broken.
			got, _, _ = recovered(&streamer{pieces: []string{form[:end]}})
			if !whole && strings.Contains(got.calls, "{") {
				t.Errorf("%q, not cut off, gave %s", form[:end], got.calls)
			}
		}
	}
}

func TestOrdinaryTextStreamsPromptly(t *testing.T) {
	text := "```go\nfunc a() {}\n```\nUse Vec<String> or a[0] < b, then {x}.\n[link](x) to go\n```json\n{\"name\": \"cat\"}\n```\n"
	for _, c := range []struct {
		text string
		lag  int
	}{{text, 8}, {`{"name":"app","scripts":{` + strings.Repeat(`"a":"b",`, 100), 170}} {
		sent, shown := 0, 0
		s := &streamer{pieces: strings.Split(c.text, ""), each: func() {
			if sent++; sent-shown > c.lag {
				t.Fatalf("%q is held back", c.text[shown:sent])
			}
		}}
		if _, err := RecoverCalls(s).Chat(t.Context(), Request{Tools: testTools}, func(d Delta) { shown += len(d.Text) }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLongCallArrivesWhole(t *testing.T) {
	pieces := slices.Concat([]string{`<tool_call>{"name":"python","arguments":{"code":"`}, slices.Repeat([]string{`x\n`}, 100_000), []string{`"}}`})
	if got, _, _ := recovered(&streamer{pieces: pieces}); got.calls != `python{"code":"`+strings.Repeat(`x\n`, 100_000)+`"}` {
		t.Errorf("got %d bytes of calls", len(got.calls))
	}
}

func TestThinkingOpenedByTheTemplate(t *testing.T) {
	if got, _, _ := recovered(&streamer{pieces: []string{"Hm.\n</th", "ink>\nYes."}}); got != (outcome{text: "Yes.", thinking: "Hm."}) {
		t.Errorf("got %q", got)
	}
}

func TestNativeArgumentsAreRepaired(t *testing.T) {
	for malformed, want := range map[string]string{
		"{\"code\": \"a\n\tb\"}":                    `python{"code":"a\n\tb"}`,
		`{'code': 'it\'s "so"'}`:                    `python{"code":"it's \"so\""}`,
		`{"a": [1, 2,], b: (True, False, None),}`:   `python{"a":[1,2],"b":[true,false,null]}`,
		`"{\"code\": \"1\"}"`:                       `python{"code":"1"}`,
		`{"code": "\d+ \ud83d\ude00", "n": 1e400,}`: `python{"code":"\\d+ 😀","n":1e400}`,
		`{"code": """say "hi" twice"""}`:            `python{"code":"say \"hi\" twice"}`,
		`{"code": "rm -r build/tmp`:                 "python!",
		`{"code": "1"`:                              "python!",
		`{"code": "1"} {"code": "2"}`:               "python!",
		`print(1)`:                                  "python!",
	} {
		got, m, _ := recovered(&streamer{calls: []Call{{Name: "python", Arguments: json.RawMessage("{}"), Malformed: malformed}}})
		if got.calls != want || m.Calls[0].Recovered == (want == "python!") {
			t.Errorf("%s gave %+v, want %s", malformed, got.calls, want)
		}
	}
}

func TestCallBothParsedAndLeftInTheTextCountsOnce(t *testing.T) {
	got, m, _ := recovered(&streamer{
		pieces: []string{markedForms["hermes"]}, calls: []Call{{Name: "cat", Arguments: json.RawMessage(`{"path":"a.go"}`)}},
	})
	if got != (outcome{calls: catCall}) || m.Calls[0].Recovered {
		t.Errorf("got %+v", m)
	}
}

func TestWithoutToolsCallsStayText(t *testing.T) {
	reply, err := RecoverCalls(&streamer{pieces: []string{"<think>Hm.</think>", markedForms["hermes"]}}).Chat(t.Context(), Request{}, nil)
	if m := reply.Message; err != nil || m.Content != markedForms["hermes"] || m.Thinking != "Hm." || m.Calls != nil {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestBrokenStreamOffersNothing(t *testing.T) {
	s := &streamer{pieces: []string{"<tool_call>" + catJSON}, err: ErrIncomplete}
	reply, err := RecoverCalls(s).Chat(t.Context(), Request{Tools: testTools}, func(d Delta) { t.Errorf("streamed %q", d) })
	if !errors.Is(err, ErrIncomplete) || reply.Message.Calls != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestMarkupInsideNativeCalls(t *testing.T) {
	chat := func(name, key, value string, history ...Message) Call {
		arguments, _ := json.Marshal(map[string]string{key: value})
		s := &streamer{calls: []Call{{Name: name, Arguments: arguments}}}
		reply, _ := RecoverCalls(s).Chat(t.Context(), Request{Tools: testTools, Messages: history}, nil)
		return reply.Message.Calls[0]
	}
	for written, want := range map[string]string{
		"cat<|channel|>commentary": "cat", "functions.cat": "cat", "catcommentary": "cat", `<|"|>cat<|"|>`: "cat", "cat[ARGS]": "cat",
		"assistant<|channel|>commentary to=functions.cat": "cat", "cat<|x|>python": "cat<|x|>python", "cat.all": "cat.all", "dog": "dog",
	} {
		if c := chat(written, "path", "a"); c.Name != want || c.Recovered != (written != want) {
			t.Errorf("%q gave %+v", written, c)
		}
	}
	for _, pair := range [][2]string{{"path", `<|"|>a.go<|"|>`}, {`<|"|>path<|"|>`, "a.go"}, {"path", "<escape>a.go<escape>"}} {
		if c := chat("cat", pair[0], pair[1]); c.Name+string(c.Arguments) != catCall || !c.Recovered {
			t.Errorf("%q gave %s", pair, c.Arguments)
		}
	}
	kept := func(c Call, value string) bool {
		var got struct{ Path string }
		return json.Unmarshal(c.Arguments, &got) == nil && got.Path == value && c.Malformed == "" && !c.Recovered
	}
	for _, value := range []string{
		`<|"|>a.go`, `a.go<|"|>`, "a.go\n</parameter>", "a.go\n<parameter=limit>\n7", "a.go\n</function>\n</tool_call>\n", "a.go<|call|>",
		"a.go\n<parameter=mode>\nw", "a.go\n<parameter name=\"mode\">w",
	} {
		sentBack := chat("cat", "path", value)
		if sentBack.Malformed == "" || string(sentBack.Arguments) != "{}" {
			t.Errorf("%q gave %+v", value, sentBack)
		}
		if c := chat("cat", "path", value, Message{Role: RoleAssistant, Calls: []Call{sentBack}}, Message{Role: RoleTool, Content: value}); c.Malformed == "" {
			t.Errorf("%q passed once it was quoted back", value)
		}
		if c := chat("cat", "path", value, Message{Role: RoleTool, Content: value}); !kept(c, value) {
			t.Errorf("%q, read from a file, gave %+v", value, c)
		}
	}
	for _, value := range []string{
		`QUOTE = '<|"|>'`, `<|"|>a<|"|>, <|"|>b<|"|>`, `<parameter name="x">1</parameter>`, "End it with </parameter>\n",
		`<parameter name="x"/>`, `TAG = "<parameter=x>"`,
		"<function=cat>\n<parameter=limit>\n7\n</parameter>\n</function>\n</tool_call>\n", markedForms["qwen3-coder"], markedForms["glm"],
	} {
		if c := chat("cat", "path", value); !kept(c, value) {
			t.Errorf("%q gave %+v", value, c)
		}
	}
	if value := `<|"|>a<|"|>`; !kept(chat("cat", "path", value, Message{Role: RoleUser, Content: "Write " + value}), value) {
		t.Error("quotes that the user asked for were stripped")
	}
}

func TestCallThatEndsTheThinking(t *testing.T) {
	const draft = `<tool_call>{"name":"python","arguments":{}}</tool_call>`
	for name, form := range markedForms {
		if strings.HasPrefix(name, "gpt-oss") {
			continue
		}
		got, _, _ := recovered(&streamer{pieces: []string{"<think>Hm.\n" + draft + "\nNo.\n" + form + "\n</think>\n"}})
		if got != (outcome{thinking: "Hm.\n\nNo.", calls: catCall}) {
			t.Errorf("%s gave %q", name, got)
		}
	}
	for _, s := range []*streamer{
		{pieces: []string{"<think>" + draft + "\nOr not.</think>"}},
		{pieces: []string{"<think>" + draft}, cutOff: true},
		{pieces: []string{`<think><tool_call>{"name":"cat","arguments":{"pa</think>`}},
		{pieces: []string{`<think><tool_call>{"name":"dog","arguments":{}}</tool_call></think>`}},
	} {
		if got, _, _ := recovered(s); got.calls != "" || !strings.Contains(got.thinking, "<tool_call>") {
			t.Errorf("%q gave %q", s.pieces, got)
		}
	}
}

func TestUnknownMarkupAroundAToolIsGarbled(t *testing.T) {
	tools := append([]Tool{{Name: "search", Parameters: json.RawMessage(`{"properties":{"pattern":{}}}`)}}, testTools...)
	garbled := func(text string) bool {
		reply, _ := RecoverCallsTo(&streamer{pieces: []string{text}}, tools).Chat(t.Context(), Request{}, nil)
		return reply.Garbled
	}
	for _, text := range []string{
		`<invoke name="cat"><parameter name="path">a</parameter></invoke>`,
		"Let me look.\n<function_calls>\n<invoke name=\"cat\">\n</invoke>", "Reading it. <cat><path>a</path></cat>",
		`<cat path="a"/>`, "<python>\nprint(1)\n</python>", "<search>\n<pattern>x</pattern>\n</search>",
		"<|action_start|><|plugin|>" + catJSON, `<|tool_call_start|>[cat(path="a")]<|tool_call_end|>`,
		"<seed:tool_call>cat</seed:tool_call>", "<use_tool>\n<name>cat</name>\n</use_tool>", `<<step>>cat{"path":"a"}`,
		"[TOOL_REQUEST]\n" + catJSON + "\n[END_TOOL_REQUEST]", `[tool: cat(path="a")]`, "<tool_call>cat path=a</tool_call>",
		`cat{"path": "a`, "cat path=a", "cat\npath: a", "Action: cat\nAction Input: {\"path\": \"a\"}", "`" + catCall + "`",
		"Ich lese sie.\n" + catCall, `**cat** {"path": "a"}`, `@cat(path="a")`, `Calling tool cat with path="a"`, `{"tool":"cat","path":"a"}`,
	} {
		if !garbled(text) {
			t.Errorf("%q passed as an answer", text)
		}
	}
	for _, text := range append([]string{
		"I used cat, then python.", "Use the <cat> tool.", "<p>Run <code>cat</code> or <b>python</b>.</p>", `<code>cat(path="a")</code>`,
		"<ul>\n<li>cat</li>\n</ul>", `<input name="search" pattern="x">`, "<search>\n<form></form>\n</search>",
		"<project>\n<python>3.12</python>\n</project>", "<language>python</language>", `<Tooltip title="search">`,
		"[cat](https://example.com)", "[call cat](x)", "[python]\nversion = 3", "```xml\n<invoke name=\"cat\">\n```\nSo.",
		"For example:\n<invoke name=\"cat\">", `<invoke name="dog">`, "- cat(path=…)\n- python(code=…)", "I ran cat with path=a",
		"cat.py\n```\npath = 1\n```", markedForms["hermes"],
	}, plainTexts...) {
		if garbled(text) {
			t.Errorf("%q was taken for a call", text)
		}
	}
}

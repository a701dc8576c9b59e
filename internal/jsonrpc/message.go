package jsonrpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"unicode/utf8"
)

const (
	// maxDepth is below the nesting at which the MCP library hangs up.
	maxDepth = 500
	// maxText bounds a method and an error's message, which can grow past a library's limit when they are written anew.
	maxText = 64 << 10
)

// The codes of JSON-RPC's errors.
const (
	parseError     = -32700
	invalidRequest = -32600
)

// Message is a request, a notification or a response.
type Message struct {
	// ID is nil in a notification.
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Fault          `json:"error,omitempty"`
}

// Fault is the error of a response.
type Fault struct {
	Code    int32  `json:"code"`
	Message string `json:"message"`
}

// IsRequest reports whether the message awaits an answer.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// line writes the message anew, so that a library reads just what was checked here.
func (m Message) line() []byte {
	if m.Method == "" && m.ID == nil {
		m.ID = json.RawMessage("null")
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // its parts are valid JSON
		Version string `json:"jsonrpc"`
		Message
	}{"2.0", m})
	return out.Bytes()
}

// parse gives even a faulty message its ID where it can, so that the sender does not wait for ever.
func parse(line []byte) (m Message, _ *Fault) {
	if len(line) > MaxLine {
		const tooLong = "the message is too long: a line may take %d MiB; put large text in a file in the workspace"
		return Message{ID: leadingID(line)}, &Fault{invalidRequest, fmt.Sprintf(tooLong, MaxLine>>20)}
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return m, &Fault{parseError, "the line is not valid JSON: " + err.Error()}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(line, &fields) != nil || fields == nil {
		return m, &Fault{
			invalidRequest, "a message must be one JSON object; send those of a batch on lines of their own",
		}
	}
	if isID(fields["id"]) {
		m.ID = fields["id"]
	}
	tooDeep := depth(line) > maxDepth
	// A response is never answered, or two peers could go on for ever. A bad one fails the request that awaits it.
	if fields["method"] == nil && (fields["result"] != nil || fields["error"] != nil) {
		if fields["error"] != nil && json.Unmarshal(fields["error"], &m.Error) != nil || tooDeep ||
			m.Error != nil && len(m.Error.Message) > maxText {
			m.Error = &Fault{invalidRequest, "the response is malformed"}
		}
		if m.Error == nil {
			m.Result = fields["result"]
		}
		return m, nil
	}
	var version, problem string
	m.Params = fields["params"]
	switch {
	case json.Unmarshal(fields["jsonrpc"], &version) != nil || version != "2.0":
		problem = `"jsonrpc" must be "2.0"`
	case fields["id"] != nil && m.ID == nil:
		problem = `"id" must be a string or a whole number`
	case json.Unmarshal(fields["method"], &m.Method) != nil || m.Method == "" || len(m.Method) > maxText:
		problem = `"method" must be a string that names a method`
	case !utf8.Valid(line): // a decoder would replace such bytes, and other code would run than was sent
		problem = "the message is not UTF-8; send JSON in UTF-8"
	case tooDeep:
		problem = fmt.Sprintf("the message is nested more than %d deep", maxDepth)
	default:
		return m, nil
	}
	return m, &Fault{invalidRequest, problem}
}

func isID(raw json.RawMessage) bool {
	var id any
	if json.Unmarshal(raw, &id) != nil {
		return false
	}
	number, isNumber := id.(float64)
	_, isString := id.(string)
	return isString || isNumber && number == math.Trunc(number) && math.Abs(number) <= 1<<53
}

// leadingID finds the id in the start of a message.
func leadingID(start []byte) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(start))
	opening, _ := decoder.Token()
	if opening != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		if key == "id" && isID(value) {
			return value
		}
	}
}

func depth(valid []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(valid))
	decoder.UseNumber()
	for now := 0; ; deepest = max(deepest, now) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{'), token == json.Delim('['):
			now++
		case token == json.Delim('}'), token == json.Delim(']'):
			now--
		}
	}
}

package redact

import (
	"bytes"
	"encoding/json"
	"strings"
)

// JSON redacts the strings of a document, keys included, and the values of members named like secrets.
// All else stays byte for byte, so order and large numbers survive. What is not JSON is redacted as text.
func (r *Redactor) JSON(data json.RawMessage) json.RawMessage {
	if r == nil || r.level == Off || len(data) == 0 {
		return data
	}
	if !json.Valid(data) {
		return json.RawMessage(r.Text(string(data)))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var out bytes.Buffer
	name, seen := "", map[string]string{}
	for at := 0; ; {
		token, err := decoder.Token()
		if err != nil {
			return append(out.Bytes(), data[at:]...)
		}
		raw := data[at:decoder.InputOffset()]
		at += len(raw)
		lead := raw[:len(raw)-len(bytes.TrimLeft(raw, " \t\r\n,:"))]
		kind := ""
		if bytes.IndexByte(lead, ':') >= 0 {
			kind = secretKind(name, r.level == Strict)
		}
		value, isString := token.(string)
		if number, ok := token.(json.Number); ok && kind == "password" {
			value = number.String()
		}
		redacted, known := seen[value]
		header := name + ": "
		if kind != "" && isLiteral(name, value) && !strings.Contains(value, placeholderStart) {
			redacted = placeholder(kind, r.tag(value))
		} else if strings.HasSuffix(lowerASCII(name), "authorization") && r.Text(header) == header {
			redacted = strings.TrimPrefix(r.Text(header+value), header)
		} else if !known {
			redacted = r.Text(value)
			seen[value] = redacted
		}
		if isString {
			name = value
		}
		if redacted == value {
			out.Write(raw)
			continue
		}
		encoded, _ := json.Marshal(redacted) // a string always encodes
		out.Write(lead)
		out.Write(encoded)
	}
}

package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"sandpiper/sandbox"
)

const maxBodyBytes = 1 << 20

type request struct {
	Tool    sandbox.Language `json:"tool_name"`
	Code    *string          `json:"code"`
	Input   json.RawMessage  `json:"input"`
	Timeout *float64         `json:"timeout"`
}

// parseCall reads the body of POST /execute.
func parseCall(body []byte) (sandbox.Call, error) {
	req, err := decode(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return sandbox.Call{}, err
	}
	call := sandbox.Call{Language: cmp.Or(req.Tool, sandbox.Python), Input: req.Input}
	switch longest := sandbox.MaxTimeout.Seconds(); {
	case call.Language != sandbox.Python && call.Language != sandbox.Bash:
		return call, fmt.Errorf("unknown tool_name %.40q; use python or bash", req.Tool)
	case req.Code == nil:
		return call, errors.New(`"code" is missing; send the program or the command line as a string`)
	case call.Language == sandbox.Bash && req.Input != nil && string(req.Input) != "null":
		return call, errors.New(`"input" is for python only; leave it out with bash`)
	case req.Timeout != nil && (*req.Timeout < 0.001 || *req.Timeout > longest):
		return call, fmt.Errorf(`"timeout" must be a number of seconds from 0.001 to %g`, longest)
	}
	call.Code, call.Echo, call.WantData = *req.Code, true, call.Language == sandbox.Python
	if req.Timeout != nil {
		call.Timeout = time.Duration(*req.Timeout * float64(time.Second))
	}
	return call, nil
}

func decode(body []byte) (request, error) {
	var req request
	// The decoder would replace such bytes, and so run other code than was sent.
	if !utf8.Valid(body) {
		return req, errors.New("the body is not UTF-8; send JSON in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&req)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return req, fmt.Errorf(`%q cannot be a JSON %s; "tool_name" and "code" are strings and "timeout" is a number`,
			wrong.Field, wrong.Value)
	} else if ok {
		err = errors.New("not an object")
	}
	if err == nil {
		if _, after := decoder.Token(); !errors.Is(after, io.EOF) {
			err = errors.New("more follows the object")
		}
	}
	if err != nil {
		return req, fmt.Errorf(`bad JSON: %.200s; send one object with "tool_name", "code" and, if needed, "input" and "timeout"`,
			strings.TrimPrefix(err.Error(), "json: "))
	}
	return req, nil
}

package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"sandpiper/sandbox"
)

const (
	// maxCodeBytes bounds the code and the input together.
	maxCodeBytes = 1 << 20
	// maxBodyBytes has room for that and for the files as base64.
	maxBodyBytes = 13 << 20
)

type request struct {
	Tool        sandbox.Language `json:"tool_name"`
	Code        *string          `json:"code"`
	Input       json.RawMessage  `json:"input"`
	Timeout     *float64         `json:"timeout"`
	Files       sentFiles        `json:"files"`
	ReturnFiles bool             `json:"return_files"`
}

// checkedRequest is a request that has been checked.
type checkedRequest struct {
	call        sandbox.Call
	files       []file
	returnFiles bool
}

// readRequest reads the body of POST /execute.
func readRequest(w http.ResponseWriter, r *http.Request) (o checkedRequest, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return o, tooLarge("the body exceeds 13 MiB; send less, or give the service the data with --mount")
	} else if err != nil {
		return o, err
	}
	req, err := decode(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return o, err
	}
	o.call, err = req.call()
	if err != nil {
		return o, err
	}
	o.returnFiles = req.ReturnFiles
	o.files, err = parseFiles(req.Files)
	return o, err
}

func (req request) call() (sandbox.Call, error) {
	call := sandbox.Call{Language: cmp.Or(req.Tool, sandbox.Python), Input: req.Input}
	switch longest := sandbox.MaxTimeout.Seconds(); {
	case call.Language != sandbox.Python && call.Language != sandbox.Bash:
		return call, fmt.Errorf("unknown tool_name %.40q; use python or bash", req.Tool)
	case req.Code == nil:
		return call, errors.New(`"code" is missing; send the program or the command line as a string`)
	case len(*req.Code)+len(req.Input) > maxCodeBytes:
		return call, tooLarge(`the code and its input exceed 1 MiB; send large data under "files"`)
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
	if _, over := errors.AsType[tooLarge](err); over {
		return req, err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return req, fmt.Errorf("%q cannot be a JSON %s; it is %s", wrong.Field, wrong.Value, expected(wrong.Field))
	} else if ok {
		err = errors.New("not an object")
	}
	if err == nil {
		if _, after := decoder.Token(); !errors.Is(after, io.EOF) {
			err = errors.New("there is more data after the JSON object")
		}
	}
	if err != nil {
		return req, fmt.Errorf(`bad JSON: %.200s; send one object with "tool_name", "code" and, if needed, `+
			`"input", "timeout", "files" and "return_files"`,
			strings.TrimPrefix(err.Error(), "json: "))
	}
	return req, nil
}

func expected(field string) string {
	switch field {
	case "timeout":
		return "a number"
	case "return_files":
		return "true or false"
	case "files":
		return `a list such as [{"path": "in.csv", "text": "a,b"}]`
	}
	return "a string"
}

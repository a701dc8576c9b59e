package models

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"sandpiper/llm"
	"sandpiper/llm/openai"
)

var (
	errSilent  = errors.New("nothing listens there")
	errSlow    = errors.New("no answer in time")
	errLoading = errors.New("still loading its model")
	errForeign = errors.New("what answers there is not a model server")
)

// detect judges by what the answers hold, since LM Studio and web applications answer 200 to any path.
func detect(ctx context.Context, root *url.URL, key string) (kind, release string, err error) {
	var tags struct{ Models json.RawMessage }
	var version struct{ Version string }
	if _, err := fetch(ctx, root.JoinPath("api/version"), key, &version); err != nil {
		return "", "", err
	}
	var list json.RawMessage
	status, err := fetch(ctx, openai.API(root).JoinPath("models"), key, &list)
	if err != nil {
		return "", "", err
	}
	owner, isList := readModelList(list)
	switch {
	case owner == "llamacpp":
		return LlamaCpp, "", nil
	case owner == "vllm":
		return VLLM, "", nil
	case version.Version != "":
		if _, err := fetch(ctx, root.JoinPath("api/tags"), key, &tags); err != nil || tags.Models != nil {
			return Ollama, version.Version, err
		}
	}
	switch {
	case status == http.StatusUnauthorized:
		return "", "", llm.ErrKey
	case status == http.StatusServiceUnavailable:
		return "", "", errLoading
	case !isList:
		return "", "", errForeign
	case owner == "organization_owner":
		return LMStudio, "", nil
	}
	return OpenAI, "", nil
}

// readModelList returns the owner of the first model in an answer, and whether the answer is a list of models.
func readModelList(answer json.RawMessage) (owner string, isList bool) {
	var list struct {
		Object string
		Data   []struct {
			Object  string
			OwnedBy string `json:"owned_by"`
		}
	}
	// Together sends a bare array. So might any web application, so its entries must say that they are models.
	if json.Unmarshal(answer, &list.Data) == nil {
		return "", len(list.Data) > 0 && list.Data[0].Object == "model"
	}
	_ = json.Unmarshal(answer, &list) // what does not fit stays empty
	if len(list.Data) > 0 {
		owner = list.Data[0].OwnedBy
	}
	return owner, list.Object == "list" || list.Data != nil
}

// ollamaWarning warns of a server too old to refuse a prompt that does not fit. A build from source calls itself 0.0.0.
func ollamaWarning(release string) string {
	v := make([]int, 3)
	_, err := fmt.Sscanf(release, "%d.%d.%d", &v[0], &v[1], &v[2])
	if err != nil || slices.Max(v) == 0 || slices.Compare(v, []int{0, 12, 6}) >= 0 {
		return ""
	}
	return fmt.Sprintf("Ollama %d.%d.%d silently drops the start of a long conversation; update it to 0.12.6 or later.",
		v[0], v[1], v[2])
}

// fetch decodes an answer when it is JSON of the right shape. It fails only when there is no answer.
func fetch(ctx context.Context, u *url.URL, key string, into any) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return 0, err
	}
	req.Close = true
	key = strings.TrimSpace(key)
	if key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	resp, err := http.DefaultClient.Do(req)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return 0, errSilent
	case errors.Is(err, context.DeadlineExceeded):
		return 0, errSlow
	case err != nil:
		return 0, errors.Unwrap(err) // without the probe's own URL
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(resp.Body, 16<<20)).Decode(into)
	}
	return resp.StatusCode, nil
}

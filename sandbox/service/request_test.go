package service

import (
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestAListOfEmptyFilesCostsLittleMemory(t *testing.T) {
	body := []byte(`{"code": "1", "files": [` + strings.Repeat("{},", 1<<18) + "{}]}")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := decode(body)
	runtime.ReadMemStats(&after)
	if _, over := errors.AsType[tooLarge](err); !over {
		t.Errorf("got %v", err)
	}
	if times := (after.TotalAlloc - before.TotalAlloc) / uint64(len(body)); times > 15 {
		t.Errorf("it took %d times the body's size", times)
	}
}

package workspace

import (
	"os"
	"slices"
	"testing"
)

func TestACopyCanBeOpenedByARelativePath(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := OpenCopy(".")
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if files, _ := w.Files(t.Context(), 0); !slices.Equal(files, []string{"a"}) {
		t.Errorf("it lists %q", files)
	}
}

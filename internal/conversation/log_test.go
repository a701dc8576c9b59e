package conversation

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type note struct {
	Text string `json:"text"`
}

func historyStored(t *testing.T, texts ...string) (Store, *Log) {
	t.Helper()
	store := Store{Dir: filepath.Join(t.TempDir(), "conversations")}
	log := store.New("/project")
	log.Title = "first words"
	for _, text := range texts {
		if err := log.Append("note", note{text}); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { log.Close() })
	return store, log
}

func TestUnusedConversationLeavesNothing(t *testing.T) {
	store, _ := historyStored(t)
	if entries, err := store.List(""); err != nil || len(entries) != 0 {
		t.Fatal(entries, err)
	}
}

func TestOnlyTheUserCanRead(t *testing.T) {
	store, log := historyStored(t, "a")
	for _, path := range []string{store.Dir, log.path} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Error(path, info.Mode(), err)
		}
	}
}

func TestEveryCutOfTheFileOpensAndTakesNewRecords(t *testing.T) {
	store, log := historyStored(t, "one", "twö", "three")
	log.Close()
	data, _ := os.ReadFile(log.path)
	for cut := strings.Index(string(data), "\n"); cut <= len(data); cut++ {
		if err := os.WriteFile(log.path, data[:cut], 0o600); err != nil {
			t.Fatal(err)
		}
		reopened, before, err := store.Open(log.ID)
		if err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		torn := data[cut-1] != '\n' && data[cut-1] != '}'
		if torn != (len(before.Notices) == 1) {
			t.Fatalf("cut at %d: notices %q", cut, before.Notices)
		}
		if err := errors.Join(reopened.Append("note", note{"later"}), reopened.Close()); err != nil {
			t.Fatal(err)
		}
		after, _ := store.Read(log.ID)
		if len(after.Notices) != 0 || len(after.Records) != len(before.Records)+1 {
			t.Fatalf("cut at %d: %+v", cut, after)
		}
	}
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	text := `{"type":"conversation","format":99,"workspace":"/project"}` + "\n" + `{"torn`
	if err := os.WriteFile(store.path("future"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := store.Open("future"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(store.path("future")); string(data) != text {
		t.Fatalf("changed to %q", data)
	}
}

func TestOpenConversationIsNotTakenTwice(t *testing.T) {
	store, log := historyStored(t, "a")
	if _, _, err := store.Open(log.ID); !errors.Is(err, ErrInUse) {
		t.Error("open:", err)
	}
	if _, err := store.Remove(log.ID); !errors.Is(err, ErrInUse) {
		t.Error("remove:", err)
	}
	if read, err := store.Read(log.ID[:4]); err != nil || len(read.Records) != 1 {
		t.Error("read:", read, err)
	}
}

func TestListIsByWorkspace(t *testing.T) {
	store, log := historyStored(t, "a")
	if entries, _ := store.List("/project"); len(entries) != 1 || entries[0].ID != log.ID || entries[0].Title != "first words" {
		t.Error(entries)
	}
	if entries, _ := store.List("/other"); len(entries) != 0 {
		t.Error(entries)
	}
}

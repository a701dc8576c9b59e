package call

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox/redact"
)

func TestNoPartOfASecretIsReadWhereverTheOutputIsSplit(t *testing.T) {
	redactor, err := redact.New(redact.Secrets, "")
	if err != nil {
		t.Fatal(err)
	}
	const part = "a1B2"
	printed := "token ghp_" + strings.Repeat(part, 9) + "\n-----BEGIN RSA PRIVATE KEY-----\n" +
		strings.Repeat(strings.Repeat(part, 16)+"\n", 5) + "-----END RSA PRIVATE KEY-----\n50%\rready\n"
	// With room for 100 bytes, the start of the key is left out of a read.
	for _, most := range []int{unreadBytes, 100} {
		for size := 1; size <= len(printed); size++ {
			j, heard := &job{redactor: redactor}, ""
			for piece := range slices.Chunk([]byte(printed), size) {
				fmt.Fprintf(j, "%s", piece)
				text, markRead := j.output(most)
				markRead()
				heard += redactor.Text(text)
			}
			if strings.Contains(heard, part) || !strings.HasSuffix(heard, "ready\n") {
				t.Fatalf("in pieces of %d bytes, the model gets:\n%s", size, heard)
			}
		}
	}
}

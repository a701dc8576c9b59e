package sandbox

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

// capture keeps the head and the tail of a stream, limit bytes in all.
type capture struct {
	limit      int
	head, tail []byte
	total      int64
}

func (c *capture) add(p []byte) {
	c.total += int64(len(p))
	n := min(len(p), c.limit/2-len(c.head))
	c.head, c.tail = append(c.head, p[:n]...), append(c.tail, p[n:]...)
	// The tail may grow to twice its size, so that each byte is moved once.
	if keep := c.tailSize(); len(c.tail) > 2*keep {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
	}
}

func (c *capture) tailSize() int { return c.limit - c.limit/2 }

func (c *capture) truncated() bool { return c.total > int64(c.limit) }

func (c *capture) String() string {
	if !c.truncated() {
		return readable(string(c.head) + string(c.tail))
	}
	// Neither cut may fall inside a character.
	head, tail := c.head, c.tail[len(c.tail)-c.tailSize():]
	for i := len(head) - 1; i >= max(0, len(head)-utf8.UTFMax); i-- {
		if utf8.RuneStart(head[i]) {
			if !utf8.FullRune(head[i:]) {
				head = head[:i]
			}
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	return fmt.Sprintf("%s\n[… %d bytes left out; raise output under [limits] in config.toml to keep more …]\n%s",
		readable(string(head)), c.total-int64(len(head)+len(tail)), readable(string(tail)))
}

func readable(text string) string { return textutil.Collapse(strings.ToValidUTF8(text, "\uFFFD")) }

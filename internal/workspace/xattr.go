package workspace

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// This file reads and writes all the extended attributes of a file at once. On Linux they hold its ACL too.

// Attributes is a file's attributes, in a form that can be compared and stored.
type Attributes string

const (
	// UnknownAttributes stands for attributes that were not read.
	UnknownAttributes Attributes = ""
	// None is the set of a file that has none. It starts every other set.
	None Attributes = "?"
)

// maxValue is Linux's own limit. On macOS only a resource fork is likely to be larger.
const maxValue = 64 << 10

// automatic starts the names that the system or a sync client sets by itself, whenever it likes.
var automatic = []string{
	"security.", "trusted.", "user.com.dropbox.", "com.dropbox.", "com.docker.",
	"com.apple.provenance", "com.apple.macl", "com.apple.lastuseddate", "com.apple.fileprovider.",
	"com.apple.metadata:kMDLabel",
}

// ReadAttributes returns the attributes of an open file or folder.
func ReadAttributes(fd int) Attributes {
	size, err := unix.Flistxattr(fd, nil)
	if errors.Is(err, unix.ENOTSUP) || err == nil && size == 0 {
		return None
	}
	names := make([]byte, max(size, 1))
	size, err = unix.Flistxattr(fd, names)
	if err != nil {
		return UnknownAttributes
	}
	values := url.Values{}
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		if name == "" || slices.ContainsFunc(automatic,
			func(start string) bool { return strings.HasPrefix(name, start) }) {
			continue
		}
		size, err := unix.Fgetxattr(fd, name, nil)
		if size > maxValue {
			continue
		}
		value := make([]byte, max(size, 1))
		if err == nil {
			size, err = unix.Fgetxattr(fd, name, value)
		}
		if err != nil {
			return UnknownAttributes
		}
		values.Set(name, string(value[:size]))
	}
	return None + Attributes(values.Encode())
}

// WriteAttributes gives an open file or folder these attributes and no others,
// as far as the file system and the user's rights allow.
func WriteAttributes(fd int, set Attributes) error {
	if set == UnknownAttributes {
		return nil
	}
	want := set.values()
	for name := range ReadAttributes(fd).values() {
		if !want.Has(name) {
			_ = unix.Fremovexattr(fd, name)
		}
	}
	for name := range want {
		err := unix.Fsetxattr(fd, name, []byte(want.Get(name)), 0)
		if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
			return err
		}
	}
	return nil
}

// Differs reports whether two sets are known to differ.
func (s Attributes) Differs(other Attributes) bool {
	return s != other && s != UnknownAttributes && other != UnknownAttributes
}

func (s Attributes) values() url.Values {
	values, _ := url.ParseQuery(strings.TrimPrefix(string(s), string(None))) // Read wrote it
	return values
}

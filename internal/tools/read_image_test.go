package tools

import (
	"bytes"
	"encoding/base64"
	"testing"
)

func TestAWebPThatLiesAboutItsSizeStaysAsItIs(t *testing.T) {
	// The canvas and its transparency have one pixel, and the frame has six.
	data, err := base64.StdEncoding.DecodeString(
		"UklGRlYAAABXRUJQVlA4WAoAAAAQAAAAAAAAAAAAQUxQSAIAAAAAgFZQOCAuAAAAsAEAnQEqAwACAAFAJiWgAnS6AAQwAAD+8dyP+A3XxbTL/72C/92C/92C/1sAAA==")
	if err != nil || ImageType(data) != "image/webp" || !bytes.Equal(PortableImage(data), data) {
		t.Error("it was converted, or is no WebP:", err)
	}
}

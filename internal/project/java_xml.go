package project

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// walkXML visits each token with the text that it was written as, and the name of the element that it directly follows.
func walkXML(text string, visit func(token xml.Token, written, element string)) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// Maven takes HTML's entities. The text is UTF-8 by now, whatever it declares.
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	element := ""
	for {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			element = token.Name.Local
		case xml.EndElement:
			element = ""
		}
		visit(token, text[start:decoder.InputOffset()], element)
	}
}

// xmlTexts lists the texts in the elements of each name, up to the first mistake.
func xmlTexts(text string) map[string][]string {
	texts := map[string][]string{}
	_ = walkXML(text, func(token xml.Token, _, element string) {
		data, _ := token.(xml.CharData)
		value := strings.TrimSpace(string(data))
		if value != "" {
			texts[element] = append(texts[element], value)
		}
	})
	return texts
}

// xmlWithoutSecrets drops the comments, and the values that are named like secrets.
func xmlWithoutSecrets(text string) (string, error) {
	var kept strings.Builder
	err := walkXML(text, func(token xml.Token, written, element string) {
		switch token := token.(type) {
		case xml.Comment:
			written = ""
		case xml.CharData:
			value := strings.TrimSpace(string(token))
			if value != "" && !strings.HasPrefix(value, "$") && secretName().MatchString(element) {
				written = "removed"
			}
		}
		kept.WriteString(written)
	})
	return kept.String(), err
}

package locate

import (
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

var assignment = textutil.Pattern(`^\s*(?:(?:export|const|let|var|static|` +
	`readonly)\s+)*([\pL_$][\pL\d_$]*)\s*(?::[^=]+)?=(?:[^=>]|$)`)

// assigned returns the name that a line gives a value to, or "".
func assigned(code string) string {
	match := assignment().FindStringSubmatch(code)
	if match == nil {
		return ""
	}
	return match[1]
}

// addConstants adds the values, set outside any function of the same file, that the best suspects' lines read.
func (r ranking) addConstants() {
	const users = 5
	for _, user := range r.best(users) {
		constants := constantsOf(user.file)
		for _, line := range user.Lines {
			for _, word := range agent.WordsIn(user.file.Code[line.Number-1]) {
				number, ok := constants.nearest(word, user.First)
				if !ok {
					continue
				}
				s := r.around(user.Path, number)
				score := constantShare * (user.Score - user.Lines[0].Score + line.Score)
				if s != nil && s != user && score > s.Score {
					s.Score, s.UsedBy = score, user.Name
				}
			}
		}
	}
}

// constants has the lines outside any function that set each name to a value with a text or a number in it.
// Any other is only an alias.
type constants map[string][]int

func constantsOf(file *outline.File) constants {
	found := constants{}
	for number := 1; number <= len(file.Code); number++ {
		name := assigned(file.Code[number-1])
		if _, inFunction := enclosing(file, number); name == "" || inFunction {
			continue
		}
		end := statementEnd(file, number)
		value := strings.Join(file.Code[number-1:end], "")
		if strings.ContainsAny(value[strings.IndexByte(value, '='):], `"0123456789`) &&
			!strings.Contains(value, "require(") {
			found[name] = append(found[name], number)
		}
		number = end
	}
	return found
}

// nearest prefers the last one above the user, which for a method is that of its own class.
func (c constants) nearest(name string, user int) (line int, ok bool) {
	for _, number := range c[name] {
		if !ok || number < user {
			line, ok = number, true
		}
	}
	return line, ok
}

package assistant

import (
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func startSmall(t *testing.T, replies ...string) *world {
	var steps []llmtest.Step
	for _, reply := range replies {
		steps = append(steps, llmtest.Says(reply))
	}
	w := start(t, steps...)
	w.profile("small")
	return w
}

func TestRequestThatIsAQuestionGetsACard(t *testing.T) {
	w := startSmall(t, "```toml\nversion = '2.0'\n```")
	w.write("v.toml", "version = '1.0'\n")
	w.turn("Can you bump the version in v.toml to 2.0?", "done")
	w.cards("write_file")
	w.holds("v.toml", "version = '2.0'\n")
}

func TestAnswerThatQuotesAFileChangesNothing(t *testing.T) {
	w := startSmall(t, "c.toml\n```toml\nb = 2\n```")
	w.write("c.toml", "a = 1\nb = 2\n")
	w.turn("What comes after a in c.toml?", "done")
	w.cards("")
}

func TestWordsOfARequestDeleteNothing(t *testing.T) {
	w := startSmall(t, "```toml\nb = 5\n```")
	w.write("c.toml", "a = 1\nb = 2\nc = 3\n")
	w.turn("In c.toml set b to 5. Do not remove anything.", "done")
	w.holds("c.toml", "a = 1\nb = 5\nc = 3\n")
}

func TestModelThatLeavesALineOutIsToldHowToDeleteIt(t *testing.T) {
	for request, block := range map[string]string{
		"Entferne host aus c.toml.": "port = 80", "In c.toml remove host, and raise port.": "port = 81",
	} {
		t.Run(request, func(t *testing.T) {
			w := startSmall(t, "```toml\n"+block+"\n```", "c.toml\n```diff\n-host = 'a'\n```")
			w.write("c.toml", "host = 'a'\nport = 80\n")
			w.turn(request, "done")
			contains(t, w.heard(), "c.toml still has host")
			w.holds("c.toml", block+"\n")
		})
	}
}

func TestBlockWithNoClearPlaceGoesBackOnce(t *testing.T) {
	const unclear = "n.txt\n```\nmilk\n```"
	w := startSmall(t, unclear, unclear, unclear, "n.txt (whole file)\n```\nmilk\n```")
	w.write("n.txt", "sand\nrope\n")
	w.turn("add milk to n.txt", "done")
	w.cards("")
	contains(t, w.notices(), "unclear where the reply's block goes in n.txt")
	w.turn("only milk, in n.txt", "done")
	w.holds("n.txt", "milk\n")
}

func TestReadmeThatNeverClosesGoesBackAndNothingInItRuns(t *testing.T) {
	const readme = "# Tool\n\n```bash\nmake\n```\n\n```bash\nrm -r data\n```\n"
	w := startSmall(t, "README.md\n```markdown\n"+readme, "README.md\n```markdown\n"+readme+"```")
	w.turn("Could you write a README?", "done")
	contains(t, w.heard(), "four backticks")
	w.cards("write_file")
	w.holds("README.md", readme)
}

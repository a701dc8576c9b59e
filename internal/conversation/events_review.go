package conversation

import "sandpiper/internal/workspace"

// Review is a net change to go through. A front end acts on it with /review back ID, /review comment ID TEXT and
// /review undo.
type Review struct {
	// All is set for the conversation's change, and not for a turn's.
	All   bool
	Files []ReviewFile
	// Cached counts the paths that are left out, as they lie in the caches of tools.
	Cached  int
	CanUndo bool
	// Outcome is set when the review is shown again after the user acted on it, and says what came of that.
	Outcome Notice
}

// ReviewFile is one path of a review. It has no hunks where there is no whole diff.
type ReviewFile struct {
	// ID, like a hunk's, names just what was shown, and nothing once that has changed.
	ID string
	workspace.Change
	Hunks []ReviewHunk
}

// ReviewHunk is one hunk of a review.
type ReviewHunk struct {
	ID string
	workspace.Hunk
}

// Proof is what /prove found.
type Proof struct {
	Findings []Finding `json:"findings"`
}

// Lines returns the findings in the form of a receipt.
func (p Proof) Lines() (lines []ReceiptLine) {
	marks := map[Bearing]ReceiptMark{For: Good, Against: Bad, Doubtful: Caution}
	for _, finding := range p.Findings {
		lines = append(lines, ReceiptLine{Mark: marks[finding.Bearing], Text: finding.Text})
	}
	return lines
}

// Finding is one line of a proof. Its text is untrusted.
type Finding struct {
	// Bearing is empty for a plain fact.
	Bearing Bearing `json:"bearing,omitempty"`
	Text    string  `json:"text"`
}

// Bearing says whether a finding is a reason to believe a change.
type Bearing string

// The bearings of a finding.
const (
	For      Bearing = "for"
	Against  Bearing = "against"
	Doubtful Bearing = "doubtful"
)

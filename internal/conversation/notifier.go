package conversation

import (
	"context"
	"fmt"
)

// Notifier shows the user notices that are not stored in the conversation.
type Notifier struct{ User }

// Tell shows a notice.
func (n Notifier) Tell(level Level, format string, args ...any) {
	n.Show(Notice{Level: level, Text: fmt.Sprintf(format, args...)})
}

// Report shows an error of work in the background, unless that work was cancelled.
func (n Notifier) Report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		n.Tell(Error, "%v", err)
	}
}

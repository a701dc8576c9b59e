package session

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"sandpiper/internal/agent"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/verify"
)

// reviews carries out /review and /prove.
type reviews struct {
	*core
	prompt func(context.Context, string, ...agent.Attachment) error
	// all is the scope of the review that was shown last, which its ids belong to.
	all bool
}

func (s *reviews) review(ctx context.Context, args string) error {
	verb, rest := firstWord(args)
	id, comment := firstWord(rest)
	switch {
	case args == "" || args == "all":
		return s.withAssistant(ctx, func(ctx context.Context) error { return s.open(ctx, args == "all") })
	case args == "undo":
		return s.act(ctx, "Brought back ", func(ctx context.Context, r *changes.Review) (string, error) { return r.Undo(ctx) })
	case verb == "back" && id != "" && comment == "":
		return s.act(ctx, "Took back ", func(ctx context.Context, r *changes.Review) (string, error) { return r.TakeBack(ctx, id) })
	case verb == "comment" && comment != "":
		return s.comment(ctx, id, comment)
	}
	return errors.New("use /review for the latest turn or /review all for the conversation; then /review back ID, /review undo or /review comment ID TEXT")
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (s *reviews) open(ctx context.Context, all bool) error {
	r, err := changes.OpenReview(ctx, s.assistant.Calls, all)
	if err != nil {
		return err
	}
	s.all = all
	if len(r.Files) == 0 && !r.CanUndo && len(changes.ReviewScope(s.assistant.Recorder.Conversation, true)) == 0 {
		s.tell(conversation.Info, "There is nothing to review: no call has changed a file.")
		return nil
	}
	s.user.Show(r.Document())
	return nil
}

// act changes files, and shows the review again with what came of that.
func (s *reviews) act(ctx context.Context, done string, do func(context.Context, *changes.Review) (what string, err error)) error {
	return s.withAssistant(ctx, func(ctx context.Context) error {
		r, err := changes.OpenReview(ctx, s.assistant.Calls, s.all)
		if err != nil {
			return err
		}
		what, refusal := do(ctx, r)
		r, err = changes.OpenReview(ctx, s.assistant.Calls, s.all)
		if err != nil {
			return errors.Join(refusal, err)
		}
		r.Outcome = (conversation.Notice{Level: conversation.Info, Text: done + what})
		if refusal != nil {
			r.Outcome = conversation.Notice{Level: conversation.Error, Text: refusal.Error()}
		}
		s.user.Show(r.Document())
		return refusal
	})
}

func (s *reviews) comment(ctx context.Context, id, comment string) error {
	var message string
	var attached []agent.Attachment
	err := s.withAssistant(ctx, func(ctx context.Context) error {
		r, err := changes.OpenReview(ctx, s.assistant.Calls, s.all)
		if err == nil {
			message, attached, err = r.Comment(ctx, id, comment)
		}
		return err
	})
	if err == nil {
		err = s.prompt(ctx, message, attached...)
	}
	if err != nil {
		s.user.Show(conversation.Draft{Text: comment}) // it was typed in a view that has closed
	}
	return err
}

func (s *reviews) prove(ctx context.Context, args string) error {
	if args != "" && args != "all" {
		return errors.New("use /prove for the latest turn, or /prove all for the conversation")
	}
	return verify.Prove(ctx, s.assistant.Calls, &s.assistant.Check, args == "all")
}

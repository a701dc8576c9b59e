package session

import (
	"context"
	"errors"
	"strconv"

	"sandpiper/internal/conversation"
	"sandpiper/internal/verify"
)

// attempts is /attempts. With a request it works on that; without, the number holds for every later message.
func (s *Session) attempts(ctx context.Context, args string) error {
	word, request := firstWord(args)
	count, err := strconv.Atoi(word)
	switch {
	case args == "off":
	case err != nil:
		return errors.New("say how many attempts, as in /attempts 3 fix the failing test; /attempts 3 alone holds for every message, until /attempts off")
	case verify.ValidateAttempts(count) != nil:
		return verify.ValidateAttempts(count)
	}
	if request != "" {
		if err := s.sandboxes.awaitImage(ctx); err != nil {
			return err
		}
		return s.turn(ctx, request, func() int { return count })
	}
	return s.withAssistant(ctx, func(context.Context) error {
		s.Attempts = count
		if count == 0 {
			s.tell(conversation.Info, "The model works in your workspace again, call by call.")
		} else {
			s.tell(conversation.Info, "From now on the model works on a copy, unasked, and you decide on the result. /attempts off ends that.")
		}
		s.showMode()
		return nil
	})
}

// standingAttempts is how many attempts a plain message gets. A plan is made in the workspace itself.
func (s *Session) standingAttempts() int {
	if s.assistant.Policy.Plan {
		return 0
	}
	return s.Attempts
}

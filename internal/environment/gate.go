package environment

import (
	"context"
	"sync"

	"sandpiper/internal/conversation"
)

// gate holds back what the user submits from the moment that they are asked a question until their answer has
// taken effect. Closing it on the answer would be too late, since their next line can overtake that.
type gate struct {
	mu sync.Mutex
	// opened is nil while the gate is open.
	opened chan struct{}
}

// gatedUser closes a gate with its first question.
type gatedUser struct {
	conversation.User
	gate *gate
}

func (u gatedUser) Ask(ctx context.Context, question conversation.Question) (int, error) {
	u.gate.close()
	return u.User.Ask(ctx, question)
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

// pass waits until the gate is open, and tells the user what for.
func (g *gate) pass(ctx context.Context, user conversation.User, what string) error {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened == nil {
		return nil
	}
	user.Show(conversation.Waiting{For: what})
	select {
	case <-opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

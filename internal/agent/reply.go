package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/models"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

const (
	firstPause   = 500 * time.Millisecond
	longestPause = 2 * time.Minute
	// A server that is loading gets half a minute. One that drops a reply may well do so again, and gets less.
	unavailableRetries, incompleteRetries, repeatingRetries = 6, 2, 2
)

// Requester asks the model.
type Requester struct {
	Model    *models.Model
	Window   *Window
	Recorder *conversation.Recorder
	Tools    *tools.Set
	// Attempt numbers the current attempt. From 2 on, each gets its own seed and a higher temperature.
	Attempt int
}

// RequestOptions shape one request.
type RequestOptions struct {
	// Variation, if above 0, sets a seed and raises the temperature, so that a retry gives another reply.
	Variation int
	// RequireCall has a server that can do so constrain the reply to one well-formed call.
	RequireCall bool
	// Enough, when set, ends the reply as soon as it is true of the text so far.
	Enough func(text string) bool

	penalize, skipThinking bool
}

// Get returns the model's next message, and records it.
func (r *Requester) Get(ctx context.Context, options RequestOptions) (llm.Reply, error) {
	compactor := Compactor{Window: r.Window}
	if err := compactor.MakeRoom(ctx); err != nil {
		return llm.Reply{}, err
	}
	var retries, repeats int
	var overflowed bool
	for {
		r.Recorder.Show(conversation.Waiting{For: "the model"})
		reply, partial, err := r.stream(ctx, options)
		switch {
		case err == nil:
			return reply, nil
		case ctx.Err() != nil:
		case errors.Is(err, llm.ErrRepeating):
			// In its history, the repeats would only teach the model to go on with them.
			partial.Dropped = true
			repeats++
			if repeats <= repeatingRetries {
				r.drop(partial, "The reply repeated itself, and was stopped. Asking again at a higher temperature.")
				options.Variation, options.penalize = options.Variation+1, true
				continue
			}
		case errors.Is(err, errOverthinking):
			r.drop(partial, fmt.Sprintf("The model thought for more than %d tokens, and was stopped. "+
				"Asking again with thinking off.", r.Model.Profile.ThinkTokens))
			options.skipThinking = true
			continue
		case errors.Is(err, llm.ErrBadCall):
			r.Recorder.Record(partial)
			r.Recorder.Notice(conversation.Warning, "%v", err)
			return llm.Reply{Garbled: true}, nil
		case errors.Is(err, llm.ErrOverflow) && !overflowed:
			overflowed = true
			err = compactor.Overflowed(ctx)
			if err == nil {
				continue
			}
		case errors.Is(err, llm.ErrOverflow):
			err = compactor.TooLarge(err)
		case errors.Is(err, llm.ErrNoVision) && r.Model.Vision:
			r.Model.Vision = false
			r.Recorder.Notice(conversation.Warning, "The model goes on without images, since %v", err)
			continue
		case errors.Is(err, llm.ErrImage) && r.dropImages(err):
			continue
		case errors.Is(err, llm.ErrNoTools) && r.Model.Tools:
			r.Model.Tools = false
			r.Recorder.Notice(conversation.Info,
				"The server cannot give tools to this model, so they are described in its prompt.")
			continue
		case errors.Is(err, llm.ErrUnavailable) && retries < unavailableRetries,
			errors.Is(err, llm.ErrIncomplete) && retries < incompleteRetries:
			retries++
			err = r.backOff(ctx, retries, err)
			if err == nil {
				continue
			}
			partial = conversation.Replied{}
		}
		if partial.Text != "" || partial.Thinking != "" {
			r.Recorder.Record(partial)
		}
		return llm.Reply{}, err
	}
}

func (r *Requester) drop(partial conversation.Replied, why string) {
	partial.Dropped = true
	r.Recorder.Record(partial)
	r.Recorder.Notice(conversation.Info, "%s", why)
}

// dropImages takes refused images out of the model's view, where they would fail every later request too.
// The suspects are those that no reply has followed yet, or else all. It reports whether there were any.
func (r *Requester) dropImages(refusal error) bool {
	messages := r.Recorder.View.Messages
	unanswered := len(messages)
	for unanswered > 0 && messages[unanswered-1].Role != llm.RoleAssistant {
		unanswered--
	}
	n := cmp.Or(CountImages(messages[unanswered:]), CountImages(messages))
	if n == 0 {
		return false
	}
	r.Recorder.Record(conversation.Compacted{RefusedImages: n})
	r.Recorder.Notice(conversation.Warning, "The model goes on without %s, since %v",
		textutil.Count(n, "image"), refusal)
	return true
}

func (r *Requester) backOff(ctx context.Context, retry int, cause error) error {
	pause := firstPause << (retry - 1)
	if asked, ok := errors.AsType[*llm.RetryAfter](cause); ok {
		pause = max(pause, asked.Wait)
		if pause > longestPause {
			return fmt.Errorf("%w; it asks for a wait of %s, so send the message again then",
				cause, pause.Round(time.Second))
		}
	}
	if retry == 1 {
		r.Recorder.Notice(conversation.Warning, "%v. Trying again.", cause)
	}
	r.Recorder.Show(conversation.Waiting{For: fmt.Sprintf("the server (retry %d in %s)", retry, pause)})
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stream makes one request. When it fails, partial holds the words that did arrive, and never a call.
func (r *Requester) stream(
	ctx context.Context, options RequestOptions,
) (reply llm.Reply, partial conversation.Replied, err error) {
	messages := r.Recorder.View.Next()
	request := r.request(messages, options)
	request.OnProgress = func(done, total int) {
		r.Recorder.Show(conversation.Waiting{For: "the model", Done: done, Total: total})
	}
	watch := &stopwatch{Provider: guard{Provider: r.Model.Server.Provider, enough: options.Enough}}
	var text, thinking strings.Builder
	reply, err = r.withToolSupport(watch).Chat(ctx, request, func(delta llm.Delta) {
		r.Recorder.Show(conversation.Streamed(delta))
		text.WriteString(delta.Text)
		thinking.WriteString(delta.Thinking)
	})
	if err != nil {
		return reply, conversation.Replied{
			Text: text.String(), Thinking: thinking.String(), Usage: llm.Usage{ReplyTokens: watch.pieces},
			Unfinished: true,
		}, err
	}
	message := &reply.Message
	written := len(message.Calls)
	message.Calls = uniqueCalls(message.Calls)
	distinct := len(message.Calls)
	message.Calls = message.Calls[:min(distinct, maxCalls)]
	r.Recorder.Record(conversation.Replied{
		Text: message.Content, Thinking: message.Thinking, Calls: message.Calls, Usage: reply.Usage,
		Unfinished: reply.CutOff, CutOff: reply.CutOff,
	})
	if repeated := written - distinct; repeated > 0 {
		r.Recorder.Notice(conversation.Info, "The reply repeated itself, so %s left out.",
			textutil.Count(repeated, "call"))
	}
	if distinct > maxCalls {
		r.Recorder.Notice(conversation.Warning, "A reply may make %d calls: %s left out.",
			maxCalls, textutil.Count(distinct-maxCalls, "call"))
	}
	r.Window.NoteSpeed(reply.ReadingSpeed)
	r.Window.Correct(messages, reply.Usage.PromptTokens)
	r.Recorder.Show(watch.addSpeed(r.Window.Measure(), reply.Usage.ReplyTokens))
	return reply, conversation.Replied{}, nil
}

func (r *Requester) request(messages []llm.Message, options RequestOptions) llm.Request {
	prompt := r.Window.Prompt
	request := r.Model.Request(prompt.System, messages, prompt.Tools)
	request.MaxTokens, request.RequireCall = r.Window.ReplyRoom(), options.RequireCall && len(prompt.Tools) > 0
	if n, again := options.Variation, max(r.Attempt-1, 0); n+again > 0 {
		temperature := min(0.55+0.15*float64(n+again), 1)
		if request.Temperature == nil {
			temperature = 1 // servers' own defaults are near 0.8
		} else {
			temperature = max(temperature, *request.Temperature)
		}
		request.Temperature, request.Sampling.Seed = &temperature, n+1000*again
	}
	if options.penalize {
		request.Sampling.RepeatPenalty = max(request.Sampling.RepeatPenalty, 1.15)
	}
	if options.skipThinking {
		request.Think, request.ThinkTokens = "off", 0
	}
	return request
}

// withToolSupport wraps a provider to describe tools in the prompt, or to recover calls that are written as text.
func (r *Requester) withToolSupport(provider llm.Provider) llm.Provider {
	switch offered := r.Window.Prompt.Tools; {
	case len(offered) > 0 && !r.Model.Tools:
		provider = llm.PromptTools(provider)
	case r.Tools.Exact:
	case len(offered) == 0:
		return llm.RecoverCallsTo(provider, DescribeTools(new(tools.Set)))
	default:
		provider = llm.RecoverCalls(provider)
	}
	return llm.RenameTools(provider, r.Model.Profile.ToolNames)
}

// CacheIsStale reports whether the server may have to read the last turn again. Many chat templates show the thinking
// before a call only until the user next speaks, which changes the prompt from that turn's first call on.
func (r *Requester) CacheIsStale() bool {
	view := r.Recorder.View
	lastTurn := view.Messages[min(view.TurnStart, len(view.Messages)):]
	return slices.ContainsFunc(lastTurn, func(m llm.Message) bool { return m.SentThinking() != "" })
}

// Warming returns a function that fills the server's cache with the start of the next request.
// That function is safe to run while r is in use.
func (r *Requester) Warming(ctx context.Context) func(ctx context.Context, onProgress func(done, total int)) error {
	r.Window.Prompt.Build()
	request := r.request(r.Recorder.View.Opening(r.Window.Prompt.Begin(ctx)), RequestOptions{})
	request.MaxTokens, request.Tools = 1, slices.Clone(request.Tools)
	provider := r.withToolSupport(r.Model.Server.Provider)
	return func(ctx context.Context, onProgress func(done, total int)) error {
		request.OnProgress = onProgress
		reply, err := provider.Chat(ctx, request, nil)
		r.Window.NoteSpeed(reply.ReadingSpeed)
		return err
	}
}

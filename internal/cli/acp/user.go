package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/text/termtext"
)

// editorUser puts cards and questions to the user as requests for permission, the one kind that every editor shows.
type editorUser struct {
	*view
	prompts *prompts
	editor  *sdk.Connection
	id      sdk.SessionId
}

func (u editorUser) Approve(ctx context.Context, offer events.Offer) (events.Decision, error) {
	var options []sdk.PermissionOption
	add := func(when bool, verdict events.Verdict, kind sdk.PermissionOptionKind, name string) {
		if when {
			options = append(options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(verdict), Kind: kind, Name: termtext.Line(name)})
		}
	}
	// A client that answers by kind takes the first of it, which is the narrowest.
	tried := offer.Trial != nil
	add(tried, events.Allow, sdk.PermissionOptionKindAllowOnce, "Apply these changes")
	add(tried, "deny", sdk.PermissionOptionKindRejectOnce, "Discard them")
	add(!tried, events.Allow, sdk.PermissionOptionKindAllowOnce, "Allow")
	add(!tried && len(offer.Later) > 0, events.AllowBatch, sdk.PermissionOptionKindAllowOnce, "Allow with the next "+english.Count(len(offer.Later), "call"))
	add(!tried && offer.CanTry, events.Try, sdk.PermissionOptionKindAllowOnce, "Try on a copy")
	add(!tried && offer.Rule != "", events.AllowForRun, sdk.PermissionOptionKindAllowAlways, "Allow in this thread: "+offer.Rule)
	add(!tried && offer.Rule != "", events.AllowForProject, sdk.PermissionOptionKindAllowAlways, "Allow in this project: "+offer.Rule)
	add(!tried, "deny", sdk.PermissionOptionKindRejectOnce, "Deny")
	card := cardEntry(offer.Card)
	card.content = u.content().offer(offer)
	if offer.Of > 1 {
		card.title += fmt.Sprintf(" (%d of %d)", offer.Number, offer.Of)
	}
	picked, problem := events.Dismissed, error(nil)
	err := u.prompts.within(ctx, func(ctx context.Context) (cancelled bool) {
		u.update(card)
		picked, cancelled, problem = u.request(ctx, card, options)
		return cancelled
	})
	switch {
	case err != nil:
		return events.Decision{}, err
	case problem != nil:
		return events.Decision{Unasked: true, Reason: problem.Error()}, nil
	case options[picked].OptionId == "deny":
		return events.Decision{}, nil
	}
	return events.Decision{Verdict: events.Verdict(options[picked].OptionId)}, nil
}

func (u editorUser) Ask(ctx context.Context, question events.Question) (int, error) {
	var options []sdk.PermissionOption
	for i, choice := range question.Choices {
		option := sdk.PermissionOption{OptionId: sdk.PermissionOptionId(strconv.Itoa(i)), Kind: sdk.PermissionOptionKindAllowOnce, Name: choice.Label}
		if question.Verb != "" {
			option.Name = question.Verb + " " + option.Name
		}
		if choice.Detail != "" {
			option.Name += " (" + choice.Detail + ")"
		}
		if option.Name = termtext.Line(option.Name); choice.Key == 'n' {
			option.Kind = sdk.PermissionOptionKindRejectOnce
		}
		options = append(options, option)
	}
	if !slices.ContainsFunc(question.Choices, func(c events.Choice) bool { return c.Key == 'n' }) {
		options = append(options, sdk.PermissionOption{OptionId: "dismiss", Kind: sdk.PermissionOptionKindRejectOnce, Name: "cancel"})
	}
	picked, problem := events.Dismissed, error(nil)
	err := u.prompts.within(ctx, func(ctx context.Context) (cancelled bool) {
		asked := newEntry(question.Title, sdk.ToolCallStatusPending, u.content().sections(question.Body, before))
		u.add(asked)
		if picked, cancelled, problem = u.request(ctx, asked, options); picked == events.Dismissed {
			asked.status, asked.title = sdk.ToolCallStatusFailed, asked.title+" Not answered"
		} else {
			asked.status, asked.title = sdk.ToolCallStatusCompleted, asked.title+" → "+options[picked].Name
		}
		u.update(asked)
		return cancelled
	})
	if err == nil && problem != nil {
		u.Show(events.Notice{Level: events.Warning, Text: problem.Error()})
	}
	if err != nil || picked >= len(question.Choices) {
		return events.Dismissed, err
	}
	return picked, nil
}

// request returns the index of the option that was picked. Anything but a plain pick of one of them is no answer.
func (u editorUser) request(ctx context.Context, e entry, options []sdk.PermissionOption) (picked int, cancelled bool, problem error) {
	response, err := sdk.SendRequest[sdk.RequestPermissionResponse](u.editor, ctx, sdk.ClientMethodSessionRequestPermission,
		sdk.RequestPermissionRequest{SessionId: u.id, ToolCall: e.asked(), Options: options})
	switch outcome := response.Outcome; {
	case err != nil:
		return events.Dismissed, false, fmt.Errorf("the editor could not ask the user: %w", err)
	case outcome.Cancelled != nil:
		return events.Dismissed, true, nil
	case outcome.Selected != nil && outcome.Selected.Outcome == "selected":
		if i := slices.IndexFunc(options, func(o sdk.PermissionOption) bool { return o.OptionId == outcome.Selected.OptionId }); i >= 0 {
			return i, false, nil
		}
	}
	return events.Dismissed, false, errors.New("the editor answered with none of the options")
}

package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
)

// editorUser puts cards and questions to the user as requests for permission, the one kind that every editor shows.
type editorUser struct {
	*view
	prompts *prompts
	editor  editor
	id      sdk.SessionId
}

// The ids of the options. avante.nvim counts only the first two as a yes.
const (
	allowOnce   sdk.PermissionOptionId = "allow"
	allowAlways sdk.PermissionOptionId = "allow_always"
	reject      sdk.PermissionOptionId = "deny"
)

// option makes one answer to a request. A request has at most one of each kind: editors bind a key to a kind, and
// of several options some take the first and some the last.
func option(id sdk.PermissionOptionId, name string) sdk.PermissionOption {
	kinds := map[sdk.PermissionOptionId]sdk.PermissionOptionKind{
		allowOnce:   sdk.PermissionOptionKindAllowOnce,
		allowAlways: sdk.PermissionOptionKindAllowAlways,
		reject:      sdk.PermissionOptionKindRejectOnce,
	}
	return sdk.PermissionOption{OptionId: id, Kind: kinds[id], Name: textutil.SafeLine(name)}
}

func (u editorUser) Approve(ctx context.Context, offer conversation.Offer) (conversation.Decision, error) {
	card := requestFor(offer, u.currentModes().approval, u.content())
	var got answer
	err := u.prompts.within(ctx, func(ctx context.Context) (cancelled bool) {
		u.update(card.entry)
		got = u.request(ctx, card.entry, card.options)
		return got.cancelled
	})
	switch {
	case err != nil:
		return conversation.Decision{}, err
	case got.problem != nil:
		return conversation.Decision{Unasked: true, Reason: got.problem.Error()}, nil
	case got.OptionId == allowOnce:
		return conversation.Decision{Verdict: card.yes}, nil
	case got.OptionId == allowAlways:
		return conversation.Decision{Verdict: conversation.AllowForRun}, nil
	}
	return conversation.Decision{Verdict: conversation.Deny}, nil
}

// Ask offers the choices one after the other, since a request has room for only one yes and one no.
func (u editorUser) Ask(ctx context.Context, question conversation.Question) (int, error) {
	body := slices.Clone(question.Body)
	declined, lastNo := conversation.Dismissed, "cancel"
	var offered []int
	var names []string
	for i, choice := range question.Choices {
		switch {
		case choice.Shows != nil:
			body = append(body, choice.Shows...)
		case choice.Key == 'n':
			declined, lastNo = i, choice.Label
		default:
			offered = append(offered, i)
			names = append(names, choiceName(question, choice))
		}
	}
	content := u.content().sections(body, before)
	if len(offered) > 1 {
		content = append(content, facts(names...)...)
	}
	for n, choice := range offered {
		no := lastNo
		if n < len(offered)-1 {
			no = "next choice"
		}
		picked, err := u.askYesOrNo(ctx, question.Title, content, names[n], no)
		switch picked {
		case allowOnce:
			return choice, nil
		case "":
			return conversation.Dismissed, err
		}
	}
	return declined, nil
}

func choiceName(question conversation.Question, choice conversation.Choice) string {
	name := strings.TrimSpace(question.Verb + " " + choice.Label)
	if choice.Detail != "" {
		name += " (" + choice.Detail + ")"
	}
	return name
}

// askYesOrNo returns allowOnce or reject, or "" when there was no answer.
func (u editorUser) askYesOrNo(
	ctx context.Context, title string, content blocks, yes, no string,
) (sdk.PermissionOptionId, error) {
	var got answer
	err := u.prompts.within(ctx, func(ctx context.Context) (cancelled bool) {
		// Some editors label the options Accept and Reject, whatever their names, so the title says what each does.
		asked := newEntry(fmt.Sprintf("%s (yes: %s; no: %s)", title, yes, no), sdk.ToolCallStatusPending, content)
		u.add(asked)
		got = u.request(ctx, asked, []sdk.PermissionOption{option(allowOnce, yes), option(reject, no)})
		asked.status, asked.title = sdk.ToolCallStatusCompleted, textutil.SafeLine(title)+" → "+got.Name
		if got.OptionId == "" {
			asked.status, asked.title = sdk.ToolCallStatusFailed, textutil.SafeLine(title)+" Not answered"
		}
		u.update(asked)
		return got.cancelled
	})
	if err != nil {
		return "", err
	}
	if got.problem != nil {
		u.Show(conversation.Notice{Level: conversation.Warning, Text: got.problem.Error()})
	}
	return got.OptionId, nil
}

// answer is the option that the user picked, or else why there is none.
type answer struct {
	sdk.PermissionOption
	cancelled bool
	problem   error
}

// request asks the editor. Anything but a plain pick of one of the options is no answer.
func (u editorUser) request(ctx context.Context, e entry, options []sdk.PermissionOption) answer {
	if u.editor.showsOnlyTitles {
		e = e.withContentInTitle()
	}
	response, err := sdk.SendRequest[sdk.RequestPermissionResponse](
		u.editor.Connection, ctx, sdk.ClientMethodSessionRequestPermission,
		sdk.RequestPermissionRequest{SessionId: u.id, ToolCall: e.asked(), Options: options})
	outcome := response.Outcome
	switch {
	case err != nil:
		return answer{problem: fmt.Errorf("the editor could not ask the user: %w", err)}
	case outcome.Cancelled != nil:
		return answer{cancelled: true}
	case outcome.Selected != nil && outcome.Selected.Outcome == "selected":
		for _, offered := range options {
			if offered.OptionId == outcome.Selected.OptionId {
				return answer{PermissionOption: offered}
			}
		}
	}
	return answer{problem: errors.New("the editor answered with none of the options")}
}

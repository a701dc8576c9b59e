package acp

import (
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// approvalOption is the id of the config option that says what a yes to a card does. The screen has a key for each
// way, but a request has room for only one yes.
const approvalOption = "approval"

// The values of approvalOption.
const (
	eachCall  sdk.SessionConfigValueId = "each"
	inBatches sdk.SessionConfigValueId = "batch"
	onACopy   sdk.SessionConfigValueId = "copy"
)

var approvals = sdk.SessionConfigSelectOptionsUngrouped{
	{Value: eachCall, Name: "Each call", Description: new("Decide on the calls one by one")},
	{Value: inBatches, Name: "In batches", Description: new("See the calls of a reply together, and allow them all")},
	{Value: onACopy, Name: "Try on a copy", Description: new("Run code on a copy first, then apply or discard it")},
}

// cardRequest is a card as the editor is asked about it.
type cardRequest struct {
	entry
	options []sdk.PermissionOption
	// yes is the verdict of the option allowOnce.
	yes conversation.Verdict
}

// requestFor also says in the title what a yes does, since some editors label it Accept whatever its name.
func requestFor(offer conversation.Offer, approval sdk.SessionConfigValueId, c *content) cardRequest {
	r := cardRequest{entry: cardEntry(offer.Card), yes: conversation.Allow}
	r.content = c.offer(offer)
	if offer.Of > 1 {
		r.title += fmt.Sprintf(" (%d of %d)", offer.Number, offer.Of)
	}
	yes := "Allow"
	switch {
	case offer.Trial != nil:
		r.title += " (yes: apply the copy's changes)"
		r.options = []sdk.PermissionOption{option(allowOnce, "Apply these changes"), option(reject, "Discard them")}
		return r
	case approval == onACopy && offer.CanTry && offer.Card.Origin == tools.FromModel && offer.Problem == "":
		r.title += " (yes: try it on a copy)"
		// No rule is offered: granting one would run the call in the workspace.
		yes, r.yes, offer.Rule = "Try on a copy", conversation.Try, ""
	case approval == onACopy && offer.Card.Place == tools.InSandbox && offer.Card.Origin == tools.FromModel:
		r.title += " (not on a copy)"
	case approval == inBatches && len(offer.Later) > 0:
		r.title += " and " + textutil.Count(len(offer.Later), "more call")
		yes, r.yes = fmt.Sprint("Allow all ", len(offer.Later)+1), conversation.AllowBatch
		for _, later := range offer.Later {
			r.content = slices.Concat(r.content, text("**Then: "+words(later.Words())+"**"), c.card(later))
		}
	}
	r.options = []sdk.PermissionOption{option(allowOnce, yes)}
	if offer.Rule != "" {
		r.options = append(r.options, option(allowAlways, "Allow in this thread: "+offer.Rule))
	}
	r.options = append(r.options, option(reject, "Deny"))
	return r
}

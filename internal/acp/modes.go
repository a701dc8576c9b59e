package acp

import (
	"cmp"
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
)

const (
	planMode = "plan"
	// modeOption is the id of the config option that holds the mode.
	modeOption = "mode"
)

// modes is a thread's modes. The protocol has two ways to show and set them, and some editors know only one:
// session modes, and the newer config options.
type modes struct {
	sdk.SessionModeState
	// approval is the value of approvalOption.
	approval sdk.SessionConfigValueId
}

// modesFor offers "Allow all" only if a flag or a setting has asked for it, as the screen does.
func modesFor(approve string) modes {
	available := []sdk.SessionMode{
		{Id: "ask", Name: "Ask", Description: new("Ask before every call that no rule allows")},
		{Id: "reads", Name: "Allow reading", Description: new("Read and search without asking")},
		{Id: planMode, Name: "Plan", Description: new("Change nothing until you accept a plan")},
	}
	if approve == "all" {
		all := sdk.SessionMode{Id: "all", Name: "Allow all", Description: new("Run every call without asking")}
		available = append(available, all)
	}
	return modes{sdk.SessionModeState{AvailableModes: available}, eachCall}
}

func modeID(mode conversation.Mode) sdk.SessionModeId {
	if mode.Plan {
		return planMode
	}
	return sdk.SessionModeId(cmp.Or(mode.Approve, "ask"))
}

func (m modes) state() *sdk.SessionModeState { return &m.SessionModeState }

func (m modes) configOptions() []sdk.SessionConfigOption {
	var values sdk.SessionConfigSelectOptionsUngrouped
	for _, mode := range m.AvailableModes {
		values = append(values, sdk.SessionConfigSelectOption{
			Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description,
		})
	}
	return []sdk.SessionConfigOption{{Select: &sdk.SessionConfigOptionSelect{
		Id: modeOption, Name: "Mode", Type: "select", Category: new(sdk.SessionConfigOptionCategoryMode),
		CurrentValue: sdk.SessionConfigValueId(m.CurrentModeId),
		Options:      sdk.SessionConfigSelectOptions{Ungrouped: &values},
	}}, {Select: &sdk.SessionConfigOptionSelect{
		Id: approvalOption, Name: "Approval", Type: "select", CurrentValue: m.approval,
		Options: sdk.SessionConfigSelectOptions{Ungrouped: &approvals},
	}}}
}

func (ts *threads) setMode(ctx context.Context, r sdk.SetSessionModeRequest) (any, error) {
	t, err := ts.find(r.SessionId)
	if err != nil {
		return nil, err
	}
	return sdk.SetSessionModeResponse{}, t.setMode(ctx, r.ModeId)
}

func (ts *threads) setConfigOption(ctx context.Context, r sdk.SetSessionConfigOptionRequest) (any, error) {
	if r.ValueId == nil || r.ValueId.ConfigId != modeOption && r.ValueId.ConfigId != approvalOption {
		return nil, refusal(invalidParams, "the config options are %q and %q, and their values are strings",
			modeOption, approvalOption)
	}
	t, err := ts.find(r.ValueId.SessionId)
	if err != nil {
		return nil, err
	}
	switch value := r.ValueId.Value; {
	case r.ValueId.ConfigId == modeOption:
		err = t.setMode(ctx, sdk.SessionModeId(value))
	case value == eachCall, value == inBatches, value == onACopy:
		t.view.setApproval(value)
	default:
		err = refusal(invalidParams, "there is no approval %q; use %s, %s or %s", value, eachCall, inBatches, onACopy)
	}
	if err != nil {
		return nil, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: t.view.currentModes().configOptions()}, nil
}

func (t *thread) setMode(ctx context.Context, id sdk.SessionModeId) error {
	now := t.view.currentModes()
	if !slices.ContainsFunc(now.AvailableModes, func(m sdk.SessionMode) bool { return m.Id == id }) {
		return refusal(invalidParams,
			"there is no mode %q here; use ask, reads or plan, or start with --approve all to have all", id)
	}
	switchesPlan := (id == planMode) != (now.CurrentModeId == planMode)
	if switchesPlan && t.prompts.running() {
		return busy("switch to or from plan mode")
	}
	if id != planMode {
		t.session.SetApprove(string(id))
	}
	if !switchesPlan {
		return nil
	}
	return t.session.SetPlan(ctx, id == planMode)
}

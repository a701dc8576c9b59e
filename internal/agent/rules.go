package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/dirscan"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// projectRules joins the AGENTS.md files of the repository's parent folders and of the workspace.
// The workspace's own file gets at least half the room.
func (p *Prompt) projectRules() part {
	name, room := p.Set.Workspace.RulesFile("."), budget(p.Model, rulesShare)
	var own string
	if name != "" {
		var err error
		own, err = p.Set.Text(name)
		if err != nil {
			p.notices = append(p.notices, fmt.Sprintf("%s is left out: %v", name, err))
		}
	}
	var texts []string
	outer := p.Set.Workspace.OuterRules()
	for i, file := range outer {
		text := p.outerRules(file, (room-min(len(own), room/2))/(len(outer)-i))
		room -= len(text)
		if text != "" {
			texts = append(texts,
				fmt.Sprintf("The repository's rules, from %s, a folder above the workspace:\n%s", file.Path, text))
		}
	}
	if own != "" {
		shown, left := p.excerpt(name, own, room)
		if left != "" {
			p.notices = append(p.notices, left)
		}
		texts = append(texts, "The project's rules, from "+name+":\n"+strings.TrimSpace(shown))
	}
	return part{cmp.Or(name, workspace.AgentsFile), strings.Join(texts, "\n\n")}
}

func (p *Prompt) outerRules(file workspace.OuterFile, room int) string {
	text, err := textutil.Decode(file.Data)
	if err != nil {
		p.notices = append(p.notices, fmt.Sprintf("%s is left out: %v", file.Path, err))
		return ""
	}
	text = strings.TrimSpace(p.Set.Redactor.Text(text))
	if len(text) <= room {
		return text
	}
	text = tools.Head(text, max(room, 0))
	p.notices = append(p.notices, fmt.Sprintf("The window has no room for %s from its line %d on; "+
		"a larger --context fits more.", file.Path, strings.Count(text, "\n")+1))
	return textutil.JoinLines(text, "[the rest is left out]")
}

// AddFolderRules gives the model the rules nearest to a file that it reads or writes, unless it has that already.
// These rules go with a result, since the system message must stay as it is.
func (p *Prompt) AddFolderRules(card tools.Card, finished *conversation.CallFinished) {
	var args struct{ Path string }
	if card.Tool != "read_file" && card.Place != tools.HostWrites || json.Unmarshal(card.Arguments, &args) != nil {
		return
	}
	name, text := p.nearestRules(args.Path)
	heading := "The rules for this folder, from " + name + ", which come before the project's:"
	hasRules := func(m llm.Message) bool { return strings.Contains(m.Content, heading) }
	if name == "" || slices.ContainsFunc(p.Recorder.View.Messages, hasRules) {
		return
	}
	shown, left := p.excerpt(name, text, budget(p.Model, rulesShare)/2)
	finished.ModelText = textutil.JoinLines(finished.ModelText, "["+heading, strings.TrimSpace(shown)+"]")
	finished.Notes = append(finished.Notes, strings.TrimSpace("The model was given "+name+". "+left))
}

// nearestRules looks below the workspace's top. It stops at an ignored folder, whose rules would be a dependency's.
func (p *Prompt) nearestRules(file string) (name, text string) {
	file, err := p.Set.Workspace.Clean(file)
	if err != nil || slices.Contains(workspace.RulesNames, path.Base(file)) {
		return "", ""
	}
	dir := "."
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		dir = path.Join(dir, folder)
		if dir == "." || dirscan.HoldsPackages(folder) || p.Set.Workspace.IgnoresFolder(dir) {
			break
		}
		if rules := p.Set.Workspace.RulesFile(dir); rules != "" {
			if content, err := p.Set.Text(rules); err == nil {
				name, text = rules, content
			}
		}
	}
	return name, text
}

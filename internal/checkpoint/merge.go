package checkpoint

// merge tries to take a path's steps from now, which is not where they start, and keep what has been changed since.
// It stores every version on the way, so that the opposite plan brings back the very same bytes.
func (p *Plan) merge(steps []step, now fileState) bool {
	if p.merges == nil || now.Shared || now.Skip != covered {
		return false
	}
	var became []step
	for _, st := range steps {
		to, ok := st.To, !st.Doubtful && st.Group == ""
		if ok && !now.same(st.From) && !now.same(st.To) {
			to, ok = p.store.contents.mergeStep(st, now)
		}
		if !ok {
			return false
		}
		became, now = append(became, step{From: now, To: to}), to
	}
	p.merges[steps[0].Path] = became
	return true
}

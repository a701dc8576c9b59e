package environment

import (
	"encoding/json"
	"maps"
)

const servicesAnswerKey = "services.answer"

// servicesAnswer is what the workspace's memory holds of its services. Its zero value means that nobody was asked.
type servicesAnswer struct {
	// Start is set after a yes, and Declined after a no.
	Start    bool `json:"start,omitempty"`
	Declined bool `json:"declined,omitempty"`
	// Named is empty if the known servers were chosen.
	Named            []string `json:"named,omitempty"`
	WithoutVariables bool     `json:"without_variables,omitempty"`
	// Digests has the version of each service that was last accepted, by a yes or by --service.
	Digests map[string]string `json:"digests,omitempty"`
}

func (s Setup) servicesAnswer() (answer servicesAnswer) {
	if json.Unmarshal([]byte(s.Memory().Get(servicesAnswerKey)), &answer) != nil {
		return servicesAnswer{}
	}
	return answer
}

func (s Setup) rememberServices(answer servicesAnswer) error {
	encoded, _ := json.Marshal(answer) // only text and switches
	return s.Memory().Set(servicesAnswerKey, string(encoded))
}

// covers reports whether all of the plan was accepted as it is now.
func (a servicesAnswer) covers(plan *servicePlan) bool {
	return maps.Equal(a.Digests, a.accepting(plan).Digests)
}

// differs reports whether a part of the plan was accepted in another version.
func (a servicesAnswer) differs(plan *servicePlan) bool {
	for name, digest := range plan.digests() {
		if before, known := a.Digests[name]; known && before != digest {
			return true
		}
	}
	return false
}

func (a servicesAnswer) accepting(plan *servicePlan) servicesAnswer {
	digests := map[string]string{}
	maps.Copy(digests, a.Digests)
	maps.Copy(digests, plan.digests())
	a.Digests = digests
	return a
}

func (a servicesAnswer) declining() servicesAnswer {
	return servicesAnswer{Declined: true, Digests: a.Digests}
}

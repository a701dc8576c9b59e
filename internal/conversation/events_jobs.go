package conversation

// JobRunning is stored when a call's command goes on as a job, and again with each checkpoint that is taken for it.
// What changes while it runs is stored as calls of the tool "job", whose cards name it in During.
type JobRunning struct {
	// ID is that of the call, and Number what the user and the model know the job by.
	ID         string `json:"id"`
	Number     int    `json:"number"`
	Checkpoint string `json:"checkpoint,omitempty"`
}

// JobEnded is stored with the one result that every job gets. Its output is all that is kept of the job's.
type JobEnded struct {
	ID string `json:"id"`
	Result
}

// JobStatus keeps a display current. Unlike the stored events, it does not wait for a turn to record it.
type JobStatus struct {
	ID      string `json:"id"`
	Number  int    `json:"number"`
	Command string `json:"command"`
	Ports   []int  `json:"ports,omitempty"`
	Ended   bool   `json:"ended,omitempty"`
}

// Published says where the host reaches a port of the sandbox, or with no URL, that it no longer does.
// It is not stored.
type Published struct {
	Port int    `json:"port"`
	URL  string `json:"url,omitempty"`
}

func (JobRunning) Type() string { return "job_running" }
func (JobEnded) Type() string   { return "job_ended" }
func (JobStatus) Type() string  { return "job_status" }
func (Published) Type() string  { return "published" }

package runner

// Task is the payload of Run. Lists must not be null.
type Task struct {
	// Kind is "python", "bash", "screen", or "probe" for Python that imports nothing that a call could have written.
	Kind string `json:"kind"`
	// CodeSize says where the code ends and the input begins in the parts that came before.
	CodeSize     int      `json:"code_size"`
	Filename     string   `json:"filename"`
	Args         []string `json:"args"`
	Echo         bool     `json:"echo"`
	Pipefail     bool     `json:"pipefail"`
	WantData     bool     `json:"want_data"`
	AllowImports []string `json:"allow_imports"`
	// Stages gives a shell descriptor 199, and returns what is written there in the Report.
	Stages bool `json:"stages"`
	// Job has a shell command go on beside later tasks, with no limit on its time.
	Job bool `json:"job"`
	// Observe asks for Writes frames.
	Observe bool `json:"observe"`
	// Keep runs the code in the process that holds kept state. Reset ends that process first.
	Keep       bool    `json:"keep"`
	Reset      bool    `json:"reset"`
	Timeout    float64 `json:"timeout"`
	CPUSeconds int     `json:"cpu_seconds"`
	DiskBytes  int64   `json:"disk_bytes"`
}

// JobState is the payload of State.
type JobState struct {
	PID   int   `json:"pid"`
	Ports []int `json:"ports"`
}

// Report is the payload of Done.
type Report struct {
	ExitCode int `json:"exit_code"`
	Signal   int `json:"signal"`
	// Reason names the limit that ended the call, if one did. For a job, "signalled" means a signal to its process.
	Reason string `json:"reason"`
	// Failure says why the runner could not start the call.
	Failure    string  `json:"failure"`
	CPUSeconds float64 `json:"cpu_seconds"`
	PeakMemory int64   `json:"peak_memory"`
	// DataError says why `result` is not JSON.
	DataError string `json:"data_error"`
	Stages    string `json:"stages"`

	// Left names some of the LeftCount processes that outlived the call and were killed.
	Left           []string `json:"left"`
	LeftCount      int      `json:"left_count"`
	OutOfMemory    bool     `json:"out_of_memory"`
	OutOfPids      bool     `json:"out_of_pids"`
	TmpFull        bool     `json:"tmp_full"`
	FiguresDropped int      `json:"figures_dropped"`
	// BesideJobs says that jobs ran when the call began.
	BesideJobs bool `json:"beside_jobs"`

	// Resumed says that the call began with kept state, and Kept that there is some now.
	Resumed bool `json:"resumed"`
	Kept    bool `json:"kept"`
	// Threads counts the threads that are paused with the kept state.
	Threads int `json:"threads"`
}

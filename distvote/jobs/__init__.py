"""What the kinds of job share: the job file and the contract that each kind fulfils."""

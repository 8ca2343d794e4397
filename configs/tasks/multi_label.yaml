# Any number of labels for each text, as a list or as `billing|refund`.
task: multi-label

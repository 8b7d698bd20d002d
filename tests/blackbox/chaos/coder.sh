#!/bin/sh
# Stands in for `claude` and `codex`: notes its task in the folder, and works for a moment.
task=$(cat)
echo "$task" >>tasks
sleep 0.1
echo Done.

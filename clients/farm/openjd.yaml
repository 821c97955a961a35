# An animation as an Open Job Description job, with one task for each frame. Each session starts one
# photond, which keeps the scene for all of its tasks. Workers need photond and photonctl on PATH.
#
#   openjd run openjd.yaml -p Model=shot.glb -p OutputDir=out -p Frames=1-240
#
# Parameters reach the scripts as arguments, and never as part of their text.
specificationVersion: jobtemplate-2023-09
name: photond frames

parameterDefinitions:
  - name: Model
    type: PATH
    objectType: FILE
    dataFlow: IN
    description: A model or a scene document.
  - name: Assets
    type: PATH
    objectType: DIRECTORY
    dataFlow: IN
    default: ""
    description: A folder that its files may be in, besides its own.
  - name: OutputDir
    type: PATH
    objectType: DIRECTORY
    dataFlow: OUT
  - name: OutputName
    type: STRING
    default: "frame.####.png"
    description: "The frame's number replaces ####, and the extension sets the format."
  - name: Frames
    type: STRING
    default: "0"
    description: Such as 1-240, 1-240:10 or 3,8-12.
  - name: Fps
    type: STRING
    default: "24"
    description: A number, or a fraction such as 24000/1001.
  - {name: Width, type: INT, default: 1280, minValue: 1}
  - {name: Height, type: INT, default: 720, minValue: 1}
  - {name: Samples, type: INT, default: 256, minValue: 1}
  - {name: Seed, type: INT, default: 0, minValue: 0}
  - name: Strict
    type: STRING
    default: "true"
    allowedValues: ["true", "false"]
    description: Whether a warning, such as a missing texture, fails the task.
  - name: SkipExisting
    type: STRING
    default: "false"
    allowedValues: ["true", "false"]
    description: Whether a frame whose file is there counts as done.
  - name: Parameters
    type: STRING
    default: "{}"
    description: 'More for photonctl render, as a JSON object such as {"denoise": true}.'
  - name: Device
    type: STRING
    default: cuda
    description: cuda[:N], cpu or auto. For a farm with no GPUs, remove amount.worker.gpu below too.

jobEnvironments:
  - name: photond
    # Actions run in the session's own folder, whose whole path may be too long for a socket.
    variables:
      PHOTOND_ADDRESS: unix:photond.sock
    script:
      actions:
        onEnter:
          command: bash
          args: ["{{Env.File.Start}}", "{{Param.Model}}", "{{Param.Assets}}", "{{Param.Device}}"]
          timeout: 120
        onExit:
          command: bash
          args: ["{{Env.File.Stop}}"]
          timeout: 120
      embeddedFiles:
        - name: Start
          type: TEXT
          data: |
            set -eu
            if [[ ! -f $1 ]]; then
              printf 'openjd_fail: %q: no such file\n' "$1"
              exit 1
            fi
            flags=(--listen "$PHOTOND_ADDRESS" --device "$3" --assets "$(dirname "$(realpath "$1")")")
            [[ -z $2 ]] || flags+=(--assets "$2")
            # The daemon inherits the lock, which is therefore free once it has exited.
            exec 9>photond.lock
            flock 9
            setsid photond "${flags[@]}" </dev/null >>photond.log 2>&1 &
            echo $! >photond.pid
            exec 9>&-
            until photonctl hello 2>/dev/null; do
              if flock --wait 0.05 photond.lock true; then
                echo "openjd_fail: photond did not start: $(tail -n 1 photond.log)"
                exit 1
              fi
            done
        - name: Stop
          type: TEXT
          data: |
            flock --nonblock photond.lock true || kill "$(<photond.pid)"
            flock photond.lock true
            [[ ! -f photond.log ]] || cat photond.log

steps:
  - name: Render
    hostRequirements:
      amounts:
        - {name: amount.worker.gpu, min: 1}
        # The CPUs read the model, build its BVH, denoise and encode, while the GPU waits.
        - {name: amount.worker.vcpu, min: 4}
      attributes:
        - {name: attr.worker.os.family, anyOf: [linux]}
    parameterSpace:
      taskParameterDefinitions:
        - {name: Frame, type: INT, range: "{{Param.Frames}}"}
    script:
      actions:
        onRun:
          command: bash
          args:
            - "{{Task.File.Render}}"
            - "{{Param.OutputDir}}"
            - "{{Param.OutputName}}"
            - "{{Param.Parameters}}"
            - "{{Param.Model}}"
            - "--frames={{Task.Param.Frame}}"
            - "--fps={{Param.Fps}}"
            - "--width={{Param.Width}}"
            - "--height={{Param.Height}}"
            - "--spp={{Param.Samples}}"
            - "--seed={{Param.Seed}}"
            - "--strict={{Param.Strict}}"
            - "--skip-existing={{Param.SkipExisting}}"
          cancelation:
            mode: NOTIFY_THEN_TERMINATE
      embeddedFiles:
        - name: Render
          type: TEXT
          data: |
            set -eu
            fail() { echo "openjd_fail: $1"; exit 2; }
            # A task has one frame, so photonctl cannot know that all would share one file.
            [[ $2 != */* && $2 =~ \#|%[0-9]{0,3}d ]] || fail "OutputName needs ####, and no folder"
            [[ $3 == \{* ]] || fail "Parameters must be a JSON object"
            mkdir -p -- "$1"
            exec photonctl render --report openjd --keep 86400 -o "$1/$2" "${@:4}" "$3"

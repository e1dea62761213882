#!/bin/bash
# Runs constraint-scheduler in place of nova-scheduler. DevStack sources this file once for each phase.

function install_constraint_scheduler {
    # pip_install applies the upper constraints. The project's other dependencies could not all meet them.
    pip_install -r "$CONSTRAINT_SCHEDULER_DIR/requirements-nova.txt"
    pip_install --no-deps -e "$CONSTRAINT_SCHEDULER_DIR"
}

function configure_constraint_scheduler {
    # DevStack writes nova.conf's [placement] only where n-cpu or n-sch is enabled.
    if is_service_enabled placement placement-client; then
        configure_placement_nova_compute
    fi
    iniset "$NOVA_CONF" constraint_scheduler records_file "$CONSTRAINT_SCHEDULER_RECORDS"
}

function start_constraint_scheduler {
    run_process n-csch "$NOVA_BIN_DIR/scheduler --config-file $NOVA_CONF nova serve"
}

function check_constraint_scheduler {
    "$NOVA_BIN_DIR/scheduler" --config-file "$NOVA_CONF" nova check ||
        die $LINENO "constraint-scheduler does not support this Nova or its configuration"
}

function cleanup_constraint_scheduler {
    sudo rm -f "$CONSTRAINT_SCHEDULER_RECORDS"{,-wal,-shm}
}

if is_service_enabled n-csch; then
    case "$1 $2" in
        "stack install")
            echo_summary "Installing constraint-scheduler"
            install_constraint_scheduler
            ;;
        "stack post-config")
            configure_constraint_scheduler
            ;;
        "stack extra")
            echo_summary "Starting constraint-scheduler"
            start_constraint_scheduler
            ;;
        "stack test-config")
            # The first phase after DevStack has waited for the compute hosts and mapped them.
            check_constraint_scheduler
            ;;
        "unstack "*)
            stop_process n-csch
            ;;
        "clean "*)
            cleanup_constraint_scheduler
            ;;
    esac
fi

"""Starts the command line."""

from eyesets._tuning import tune_the_process


def run() -> None:
    tune_the_process()

    from eyesets._cli import main

    main()


if __name__ == "__main__":
    run()

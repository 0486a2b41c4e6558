from vt_bridge_ros.cli import main

if __name__ == "__main__":
    main()

# Holds the eviction of Agones game servers that have a game in progress, for up to two hours each. Idle ones drain at once.
#
# Agones keeps a server's state on the GameServer, and never on its pod. So have your allocator, or the server itself, label the pod,
# which has the GameServer's name:
#
#   kubectl label pod "$GAMESERVER" example.com/in-game=true
#
# Give the GameServer template `eviction: {safe: Always}`. With the default, Never, Agones's own budget blocks every drain.
apiVersion: apps.understudy.sh/v1alpha1
kind: Understudy
metadata:
  name: games-in-progress
spec:
  pin:
    selector:
      matchLabels:
        agones.dev/role: gameserver
        example.com/in-game: "true"
    maxSeconds: 7200

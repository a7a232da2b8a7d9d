name: prod
controller: false
galaxy: requirements.yml
addons: [./mine]
